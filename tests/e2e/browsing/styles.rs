//! What styles alone show, hide or move.

use serde_json::json;

use super::{Visit, has, lacks};

#[test]
fn masked_turned_and_clipped_text_is_left_out() {
    let body = r#"<style>.card{transform-style:preserve-3d} .card p{backface-visibility:hidden} .back{transform:rotateY(180deg)}</style>
        <p style="mask-image:linear-gradient(transparent,transparent)">smuggled</p>
        <p style="mask-image:linear-gradient(#000,#000);mask-size:0 0">smuggled</p>
        <p style="mask-image:linear-gradient(#000,transparent)">fading out</p>
        <div class=card><p>Front one</p><p class=back>smuggled</p></div>
        <div class=card style="rotate:y 180deg"><p>smuggled</p><p class=back>Back two</p></div>
        <div style="height:20px;line-height:20px;overflow:hidden">First line<br>smuggled <b>smuggled</b></div>
        <div style="height:20px;line-height:20px;width:150px;font:16px monospace;overflow:hidden">Fifteen letters smuggled text</div>
        <div style="display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:1;width:60px;overflow:hidden">A clamped title in full</div>"#;
    let mut visit = Visit::new();
    for text in [visit.open(body), visit.mcp.call("scrape", json!({})).unwrap()] {
        lacks(&text, &["smuggled"]);
        has(
            &text,
            &["fading out", "Front one", "Back two", "First line", "Fifteen letters…", "A clamped title in full"],
        );
    }
}

#[test]
fn a_section_that_appears_on_scrolling_is_told_from_one_that_never_does() {
    let mut visit = Visit::new();
    let page = visit.open(
        r#"<style>section{margin-top:1500px} .fade,.never{opacity:0;transition:opacity .3s} .veil,.shut{visibility:hidden} .in{opacity:1;visibility:visible}</style>
        <h1>Top</h1><section class=fade>Fades in</section><section class=never>smuggled</section>
        <section class=veil><p>Unveiled <button onclick="say('pressed')">Late</button></p></section><section class=shut>smuggled</section>
        <section class=fade>Fades in too</section>
        <script>const watcher = new IntersectionObserver(all => all.forEach(one => one.target.classList.toggle('in', one.isIntersecting)));
        document.querySelectorAll('.fade,.veil').forEach(section => watcher.observe(section))</script>"#,
    );
    lacks(&page, &["smuggled"]);
    has(page, &["Fades in\n", "Unveiled", "Fades in too"]);
    assert_eq!(visit.value("scrollY"), "0");
    visit.click("Late");
    assert_eq!(visit.said(), "pressed");
}

#[test]
fn what_opens_under_the_mouse_can_be_found_and_opened() {
    let mut visit = Visit::new();
    let page = visit.open(
        r#"<style>li ul{display:none} li:hover>ul{display:block} .row{.tools{visibility:hidden} &:hover .tools{visibility:visible}}
        .term+p{display:none} .term:hover+p,.absent{display:block} h2 a{display:none} h2:hover a{display:inline}</style>
        <ul><li>Products<ul><li><a href="javascript:say('hats')">Hats</a></ul><li><a href=/help>Help</a><ul><li><a href=/q>Questions</a></ul><li>Plain</ul>
        <div class=row>Invoice 7 <span class=tools><button>Delete</button></span></div>
        <div class=term>VAT</div><p>A tax</p><h2>Heading <a href=#h>§</a></h2>"#,
    );
    insta::assert_snapshot!(page, @r"
    M1 Products (more on hover)
    L1 Help (more on hover)
    Plain
    M2 Invoice 7 (more on hover)
    M3 VAT (more on hover)
    ## Heading
    ");
    has(visit.act("hover", json!({"id": "M2"})).unwrap(), &["Delete"]);
    has(visit.act("hover", json!({"id": "M1"})).unwrap(), &["L2 Hats"]);
    visit.act("click", json!({"id": "L2"})).unwrap();
    assert_eq!(visit.said(), "hats");

    visit.site.add_raw("/menu.css", &[("content-type", "text/css")], b"li ul{display:none} li:hover ul{display:block}");
    let sheet = format!("<link rel=stylesheet href={}>", visit.site.other("/menu.css"));
    has(visit.open(&format!("{sheet}<ul><li>More<ul><li><a href=/x>Inner</a></ul></ul>")), &["More (more on hover)"]);
}

#[test]
fn words_that_a_style_writes_are_read() {
    let page = Visit::new().open(
        r#"<style>.sold::after{content:" (sold \"out\")"} [data-label]::before{content:attr(data-label) ": "} .icon::before{content:"e"}
        [data-tip]::after{content:attr(data-tip);opacity:0} .white::after{content:"smuggled";color:#fff} .close::before{content:"Close" / "smuggled"}</style>
        <p class=sold>Hat</p><p data-label=Size>Large</p><p class=icon data-tip=smuggled>Tip</p><p class=white>Plain</p><button class=close></button>"#,
    );
    assert_eq!(page, "Hat (sold \"out\")\nSize: Large\nTip\nPlain\nB1 Close");
}

#[test]
fn a_page_that_slides_by_script_is_read_and_scrolled() {
    let mut visit = Visit::new();
    let page = visit.open(
        r#"<div style="position:fixed;inset:0;overflow:hidden"><main id=m style="transform:translateY(0)"><p style="height:3000px;margin:0">Start</p>
        <button onclick="say('end')">End</button></main></div>
        <script>let y = 0; addEventListener('wheel', event => { y += event.deltaY; m.style.transform = `translateY(${-y}px)` })</script>"#,
    );
    assert_eq!(page, "Start\nB1 End");
    has(visit.act("scroll_down", json!({"amount": 300})).unwrap(), &["scrolled the page down by 300 px"]);
    visit.click("End");
    assert_eq!(visit.said(), "end");
}

#[test]
fn a_pane_scrolls_sideways() {
    let mut visit = Visit::new();
    visit.open(r#"<div id=pane style="width:300px;overflow-x:auto" onscroll="more.textContent = 'More columns'"><p id=more style="width:2000px">Columns</div>"#);
    has(visit.act("scroll_left", json!({})).unwrap_err(), &["already at the left edge"]);
    has(visit.act("scroll_right", json!({"amount": 200})).unwrap(), &["right by 200 px", "More columns"]);
    visit.act("scroll_left", json!({"selector": "#more", "amount": 50})).unwrap();
    assert_eq!(visit.value("pane.scrollLeft"), "150");
}
