use serde_json::json;

use super::{Visit, has, lacks};

#[test]
fn an_action_waits_for_what_it_caused() {
    let mut visit = Visit::new();
    visit.site.add("/data", "Arrived");
    visit.site.add("/view.js", "show('Arrived')");
    visit.site.add("/next", "<p id=p></p><script>fetch('/data?delay=200').then(reply => reply.text()).then(text => p.append(text))</script>");
    let get = "fetch('/data?delay=300').then(reply => reply.text())";
    for effect in [
        format!("{get}.then(show)"),
        format!("{get}.then(() => {get}).then(text => setTimeout(show, 99, text))"),
        format!("setTimeout(() => {get}.then(show), 400)"),
        "const request = new XMLHttpRequest(); request.open('GET', '/data?delay=300'); request.onload = () => show(request.response); request.send()".to_owned(),
        "history.pushState(0, '', '/route'); import('/view.js?delay=300')".to_owned(),
        "requestAnimationFrame(() => requestAnimationFrame(() => show('Arrived')))".to_owned(),
        "this.animate({opacity: [1, 0.5]}, 400).onfinish = () => show('Arrived')".to_owned(),
        "let left = 5; const timer = setInterval(() => --left || (clearInterval(timer), show('Arrived')), 60)".to_owned(),
        "setTimeout(() => location = '/next?delay=200', 200)".to_owned(),
        "document.forms[0].submit()".to_owned(),
        "out.innerHTML = `<iframe src='{{OTHER}}/next?delay=200'></iframe>`".to_owned(),
    ] {
        visit.open(&format!("<form action=/next method=post></form><p id=out></p><script>var show = text => out.append(text)</script><button onclick=\"{effect}\">Go</button>"));
        let result = visit.click("Go");
        assert!(result.contains("Arrived"), "{effect}\n{result}");
    }
}

#[test]
fn a_page_that_never_rests_does_not_hold_an_action_up() {
    let mut visit = Visit::new();
    visit.open(
        r#"<style>@keyframes spin{to{rotate:1turn}}</style><p id=clock style="animation:spin 1s infinite;width:20px"></p>
        <button onclick="say('done')">Go</button><script>
        setInterval(() => clock.textContent = Date.now(), 50); (function frame() { requestAnimationFrame(frame) })();
        (function poll() { fetch('/poll?delay=100').then(() => setTimeout(poll, 50)) })(); new EventSource('/hang')</script>"#,
    );
    lacks(visit.click("Go"), &["still loading"]);
    assert_eq!(visit.said(), "done");
}

#[test]
fn an_element_that_is_on_its_way_is_waited_for() {
    let mut visit = Visit::new();
    visit.open(
        r#"<p id=spinner>Working</p><button id=b disabled onclick="say('pressed')">Next</button><script>
        var finish = () => setTimeout(() => { spinner.remove(); b.disabled = false; b.after('All Done') }, 1200)</script>"#,
    );
    has(
        visit.act("wait_for", json!({"text": "all done", "timeout": 200})).unwrap_err(),
        &["timeout", "still not visible"],
    );
    visit.value("finish()");
    visit.click("Next");
    assert_eq!(visit.said(), "pressed");
    visit.value("setTimeout(() => b.remove(), 1000)");
    has(visit.act("wait_for", json!({"selector": "#b", "state": "hidden"})).unwrap(), &["- B1 Next"]);
    visit.act("wait_for", json!({"text": "all done"})).unwrap();
    has(
        visit.act("click", json!({"selector": "#never", "timeout": 200})).unwrap_err(),
        &["element-not-found", "#never"],
    );
    has(visit.act("wait", json!({"time_ms": 30001})).unwrap_err(), &["time_ms"]);
}

#[test]
fn dialogs_are_answered_and_reported() {
    let mut visit = Visit::new();
    visit.site.add("/greeting", "<script>alert('Welcome')</script>Inside");
    visit.open(
        r#"<button onclick="say(confirm('Sure?'))">Delete</button><button onclick="say(prompt('Name?'))">Rename</button>
        <iframe src="{{OTHER}}/greeting"></iframe><a href=/greeting>Leave</a><script>onbeforeunload = event => event.preventDefault()</script>"#,
    );
    has(visit.click("Delete"), &["confirm dialog \"Sure?\" was dismissed"]);
    has(visit.on("click", "Delete", json!({"dialog": "accept"})).unwrap(), &["was accepted"]);
    visit.on("click", "Rename", json!({"dialog_text": "Ada"})).unwrap();
    assert_eq!(visit.said(), "false true Ada");
    has(visit.click("Leave"), &["beforeunload dialog", "alert dialog \"Welcome\" was accepted", "navigated to"]);
}

#[test]
fn a_script_that_never_ends_is_stopped() {
    let mut visit = Visit::new();
    visit.open("<button onclick='for (;;);'>Spin</button>");
    has(visit.on("click", "Spin", json!({"timeout": 200})).unwrap_err(), &["timeout", "did not answer"]);
    has(visit.see(), &["Spin"]);
}

#[test]
fn workers_of_every_kind_run() {
    let mut visit = Visit::new();
    visit.site.add("/own.js", "postMessage('own')");
    visit.site.add("/shared.js", "onconnect = event => event.ports[0].postMessage('shared')");
    visit.site.add("/empty.js", "");
    visit.open("");
    let started = visit.value(
        "Promise.all([
            new Promise(done => new Worker('/own.js').onmessage = event => done(event.data)),
            new Promise(done => new SharedWorker('/shared.js').port.onmessage = event => done(event.data)),
            navigator.serviceWorker.register('/empty.js').then(() => navigator.serviceWorker.ready).then(() => 'service'),
            new OfflineAudioContext(1, 1, 8000).audioWorklet.addModule('/empty.js').then(() => 'audio'),
            CSS.paintWorklet.addModule('/empty.js').then(() => 'paint'),
        ]).then(String)",
    );
    assert_eq!(started, "own,shared,service,audio,paint");
}
