use super::*;

const ARTICLE: &str = "<!doctype html><html lang=en><meta charset=utf-8><body><main><h1>Owls</h1><p>They hoot.</main>";

fn refuse(host: &mut Mcp, url: &str) -> Result<String, String> {
    host.goto(url);
    call(host, "cookie-banners__refuse_cookies", json!({"wait_ms": 15_000}))
}

fn evaluate(host: &mut Mcp, code: &str) -> String {
    call(host, "evaluate_js", json!({"code": code})).unwrap()
}

fn orest_bida(buttons: &str) -> String {
    format!(
        r#"<link rel=stylesheet href=/dist/cookieconsent.css><script src=/dist/cookieconsent.umd.js></script><script>
        CookieConsent.run({{ hideFromBots: false, mode: "opt-out", cookie: {{name: "cc" + location.pathname.slice(1)}},
          categories: {{necessary: {{enabled: true, readOnly: true}}, analytics: {{enabled: true}}, ads: {{enabled: true}}}},
          language: {{default: "en", translations: {{en: {{
            consentModal: {{title: "We use cookies", description: "They help.", acceptAllBtn: "Accept all", {buttons}}},
            preferencesModal: {{title: "Cookie preferences", acceptAllBtn: "Accept all", savePreferencesBtn: "Save preferences",
              sections: ["necessary", "analytics", "ads"].map(name => ({{title: name, description: name, linkedCategory: name}}))}}
          }}}}}} }})</script>"#
    )
}

#[test]
fn refuses_the_banners_of_real_libraries() {
    let osano = r#"<link rel=stylesheet href=/build/cookieconsent.min.css><script src=/build/cookieconsent.min.js></script>
        <script>cookieconsent.initialise({type: "opt-in", palette: {popup: {background: "black"}}})</script>"#;
    let klaro = r#"<script>var klaroConfig = {lang: "de", services: [{name: "ads", purposes: ["advertising"], default: true}]}</script>
        <script defer src=/dist/klaro.js></script>"#;
    let tarteaucitron = r#"<script>var tarteaucitronForceLanguage = "fr"</script><script src=/tarteaucitron.js></script><script>
        tarteaucitron.init({highPrivacy: true, DenyAllCta: true, AcceptAllCta: true, orientation: "middle"});
        tarteaucitron.services.ads = {key: "ads", type: "ads", name: "Ads", needConsent: true, cookies: [], js() {}};
        (tarteaucitron.job = tarteaucitron.job || []).push("ads")</script>"#;
    let site = Site::new(&[]);
    serve_package(&site, "vanilla-cookieconsent@3.1.0", &["dist/cookieconsent.css", "dist/cookieconsent.umd.js"]);
    serve_package(&site, "cookieconsent@3.1.1", &["build/cookieconsent.min.css", "build/cookieconsent.min.js"]);
    serve_package(&site, "klaro@0.7.22", &["dist/klaro.js"]);
    let files = ["tarteaucitron.js", "tarteaucitron.services.js", "css/tarteaucitron.css", "lang/tarteaucitron.fr.js"];
    serve_package(&site, "tarteaucitronjs@1.34.0", &files);

    let (_workspace, mut host) = host_with("cookie-banners");
    let accepted = "CookieConsent.getCookie().categories.join()";
    // Each library's own record of the choice is the judge.
    for (path, banner, record, expected) in [
        ("/direct", orest_bida("acceptNecessaryBtn: 'Reject all'").as_str(), accepted, "necessary"),
        ("/settings", &orest_bida("showPreferencesBtn: 'Manage preferences'"), accepted, "necessary"),
        ("/osano", osano, "document.cookie.match(/cookieconsent_status=(\\w+)/)[1]", "deny"),
        ("/klaro", klaro, "decodeURIComponent(document.cookie.match(/klaro=([^;]+)/)[1])", r#"{"ads":false}"#),
        ("/tarteaucitron", tarteaucitron, "document.cookie.match(/!ads=(\\w+)/)[1]", "false"),
    ] {
        site.add(path, &format!("{ARTICLE}{banner}"));
        assert_has(&refuse(&mut host, &site.url(path)).expect(path), &[r#""refused":true"#]);
        assert_eq!(evaluate(&mut host, record), expected, "{path}");
    }
}

#[test]
fn refuses_a_banner_in_another_sites_frame() {
    let page = format!(
        "{ARTICLE}<iframe id=cmp src='{{{{OTHER}}}}/frame'></iframe><script>onmessage = e => {{ window.choice = e.data; cmp.remove() }}</script>"
    );
    let frame = "<p>We and our partners use cookies.</p><button onclick=\"parent.postMessage('all', '*')\">Allow everything</button>
        <button onclick=\"parent.postMessage('few', '*')\">Only essential cookies</button>";
    let site = Site::new(&[("/", &page), ("/frame", frame)]);
    let (_workspace, mut host) = host_with("cookie-banners");
    refuse(&mut host, &site.url("/")).unwrap();
    assert_eq!(evaluate(&mut host, "choice"), "few");
}

#[test]
fn presses_nothing_that_accepts_or_is_not_in_a_banner() {
    let button = |name: &str| format!("<button onclick=\"document.title = 'pressed'\">{name}</button>");
    let invitation = format!(
        "<title>t</title><main><p>Ada invites you to bake cookies.</p>{}{}</main><footer>{}</footer>",
        button("Accept"),
        button("Decline"),
        button("Cookie settings")
    );
    let wall = format!(
        "{ARTICLE}<title>t</title><div role=dialog>We use cookies. {}{}</div>",
        ["Accept", "Accept recommended settings", "Accept all and save", "Alle akzeptieren und speichern"]
            .map(button)
            .concat(),
        button("Reject and subscribe")
    );
    let site = Site::new(&[("/invitation", &invitation), ("/wall", &wall)]);
    let (_workspace, mut host) = host_with("cookie-banners");
    host.goto(&site.url("/invitation"));
    assert_eq!(call_for_json(&mut host, "cookie-banners__refuse_cookies", json!({}))["refused"], false);
    assert_eq!(evaluate(&mut host, "document.title"), "t");
    assert_has(&refuse(&mut host, &site.url("/wall")).unwrap_err(), &["offers no way to refuse"]);
    assert_eq!(evaluate(&mut host, "document.title"), "t");
}
