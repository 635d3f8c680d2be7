//! Which elements get a line, and what they are called, in markup as applications write it.

use serde_json::json;

use super::{Visit, has, lacks};

#[test]
fn a_field_takes_no_name_that_is_not_its_own() {
    let page = Visit::new().open(
        r#"<p>Type the word into the field below.</p><input name=word>
        <ul><li onclick=""><input type=checkbox> Buy milk</ul><p style="margin:0">1 item left</p>
        <p style="margin:0"><input type=checkbox id=lone></p><p style="margin:0">Next line</p>
        <p>Licence</p><div style="cursor:pointer"><input role=combobox>Choose one</div>
        <div onclick=""><label>Town <input></label> Where you live</div>
        <textarea aria-label=Note>ends in a space </textarea>"#,
    );
    insta::assert_snapshot!(page, @r#"
    Type the word into the field below.
    I1 (word) = ""
    M1 Buy milk
    I2 Buy milk unchecked
    1 item left
    I3 (lone) unchecked
    Next line
    M2 Choose one
    I4 Licence = "" (combobox)
    I5 Town = ""
    Where you live
    I6 Note = "ends in a space " (multiline)
    "#);
}

#[test]
fn a_guessed_name_gives_away_no_hidden_text() {
    let page = Visit::new().open(
        r##"<style>.box{display:inline-block;width:20px;height:20px} .aloud{position:absolute;left:-999px}</style>
        <div class=box style="cursor:pointer;font-size:0"><span>smuggled</span></div>
        <button class=box><span class=aloud>Theme</span><span hidden>smuggled</span></button>
        <a href=# class="box previous" style="text-indent:-999px;overflow:hidden">&lt;</a>
        <button><i class="box ui-button-icon ui-icon ui-icon-triangle ui-icon-triangle-up"></i></button>"##,
    );
    lacks(&page, &["smuggled"]);
    has(page, &["B1 (Theme)", "L1 (box previous)", "triangle up)"]);
}

#[test]
fn a_widget_is_listed_once_and_says_what_it_is() {
    let mut visit = Visit::new();
    let page = visit.open(
        r##"<div role=tab style="width:fit-content;padding:1px"><a href="javascript:say('tab')" role=presentation>First</a></div><div role=menuitem aria-haspopup=true>Export</div>
        <a href=#bug><span onmouseenter="">bug</span> is broken</a><h2><a href=#t id=anchor style="padding:9px"></a>Title</h2>
        <svg id=board width=99 height=99 onclick=""><circle r=9 style="cursor:pointer"/></svg>
        <div onmousedown=""><div><textarea aria-label=Source style="position:absolute;width:1px;height:1px;opacity:0"></textarea>
        <div class=gutter>1<br>2</div><div>let a;</div><div>let b;</div></div></div>"##,
    );
    has(&page, &["B1 First (tab)\nB2 Export (has menu)\nL1 bug is broken\n", "\n## Title\n", "M1 (board)"]);
    assert!(page.ends_with("I1 Source (editor)\nlet a;\nlet b;"), "{page}");
    visit.click("First");
    assert_eq!(visit.said(), "tab");
}

#[test]
fn a_new_page_has_its_long_tables_folded_and_a_closed_popup_gives_only_changes() {
    let mut visit = Visit::new();
    let rows: String = (1..=200).map(|n| format!("<tr><td>Row {n}<td>Some more words")).collect();
    visit.site.add(
        "/list",
        &format!(
            "<table><tr><th>A<th>B{rows}</table><p id=end>End</p><button onclick=\"window.open('/popup')\">Add</button>"
        ),
    );
    visit.site.add("/popup", "<button onclick=\"opener.end.textContent = 'Added'; self.close()\">Save</button>");
    let arrived = visit.act("goto", json!({"url": visit.site.url("/list")})).unwrap();
    has(&arrived, &["Row 20 ", "lines folded (cursor=", "\nEnd\n"]);
    lacks(arrived, &["Row 60 "]);
    has(visit.see(), &["Row 200 "]);
    visit.click("Add");
    let back = visit.click("Save");
    has(&back, &["- End\n+ Added"]);
    lacks(back, &["Row 20 "]);
}
