//! Frames and shadow trees.

use serde_json::json;

use super::{Visit, has, lacks};

const FORM: &str = "<label>Name <input></label><select aria-label=Size><option>S<option>L</select><div style='height:900px'></div>
    <button onclick=\"this.textContent = `Sent ${document.querySelector('input').value} ${document.querySelector('select').value} ${event.isTrusted}`\">Send</button>";

#[test]
fn a_form_works_in_any_frame() {
    let mut visit = Visit::new();
    visit.site.add("/form", FORM);
    visit.site.add("/middle", "<iframe src='{{SELF}}/form' style='margin:30px;border:9px solid;padding:7px'></iframe>");
    for body in [
        "<iframe src=/form></iframe>",
        "<iframe src='{{OTHER}}/form' style='margin-top:2000px'></iframe>",
        "<iframe src='{{OTHER}}/middle' width=600 height=400></iframe>",
        "<iframe src='{{OTHER}}/form' style='transform:rotate(15deg) scale(.7);margin:99px'></iframe>",
        "<iframe src=/form sandbox=allow-scripts></iframe>",
        "<object data='{{OTHER}}/form' type=text/html></object>",
        "<div id=h></div><script>h.attachShadow({mode: 'closed'}).innerHTML = '<iframe src={{OTHER}}/form></iframe>'</script>",
        "<iframe id=i></iframe><script>fetch('/form').then(reply => reply.text()).then(text => { i.contentDocument.write(text); i.contentDocument.close() })</script>",
    ] {
        has(visit.open(body), &["Send"]);
        visit.fill("Name", "Ada").unwrap_or_else(|error| panic!("{body}: {error}"));
        visit
            .on("select_dropdown_option", "Size", json!({"value": "L"}))
            .unwrap_or_else(|error| panic!("{body}: {error}"));
        has(visit.click("Send"), &["Sent Ada L true"]);
    }
}

#[test]
fn a_frameset_and_a_frame_that_changes_site_are_followed() {
    let mut visit = Visit::new();
    visit.site.add("/menu", "<a href='{{OTHER}}/away' target=main>Away</a><a href=/home target=main>Home</a>");
    visit.site.add("/home", "At home");
    visit.site.add("/away", "Far away");
    visit.site.add("/set", "<frameset cols=200,*><frame src=/menu><frame name=main src=/home></frameset>");
    has(visit.mcp.goto(&visit.site.url("/set")), &["L1 Away", "At home"]);
    has(visit.click("Away"), &["+ Far away"]);
    has(visit.click("Home"), &["+ At home"]);
}

#[test]
fn a_lazy_frame_is_read_although_it_is_far_down() {
    let mut visit = Visit::new();
    visit.site.add("/lazy", "<button>Lazily loaded</button>");
    has(visit.open("<iframe loading=lazy src=/lazy style='margin-top:9000px'></iframe>"), &["Lazily loaded"]);
}

#[test]
fn a_cover_over_a_frame_is_an_obstacle() {
    let mut visit = Visit::new();
    visit.site.add("/form", FORM);
    visit.open(
        "<iframe src='{{OTHER}}/form'></iframe><div id=veil style='position:fixed;inset:0' onclick='say(1)'></div>",
    );
    has(visit.on("click", "Send", json!({"timeout": 200})).unwrap_err(), &["covered by <div#veil>"]);
    assert_eq!(visit.said(), "");
}

#[test]
fn shadow_trees_are_read_in_the_order_drawn() {
    let mut visit = Visit::new();
    let page = visit.open(
        r#"<div><template shadowrootmode=closed><slot name=b></slot><p>between</p><slot name=a>unused</slot>
          <div><template shadowrootmode=open><div><template shadowrootmode=closed>
            <label for=x>Deep</label><input id=x></template></div></template></div>
          <button onclick="say('slotted')"><slot name=c></slot></button></template>
        <p slot=a>second</p><p slot=b>first</p><b slot=c>Press</b><p>unslotted</p></div>
        <div id=late></div><button onclick="late.attachShadow({mode: 'closed'}).innerHTML = '<a href=#>Latecomer</a>'">Add</button>"#,
    );
    assert!(page.starts_with("first\nbetween\nsecond\nI1 Deep = \"\"\nB1 Press"), "{page}");
    lacks(&page, &["unslotted", "unused"]);
    has(visit.fill("Deep", "down").unwrap(), &["with \"down\""]);
    visit.click("Press");
    assert_eq!(visit.said(), "slotted");
    has(visit.click("Add"), &["+ L1 Latecomer"]);
}
