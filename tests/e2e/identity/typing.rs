//! Where a placeholder becomes a secret, and where it does not.

use civetta_identity::Totp;

use super::*;

const FORM: &str = r#"<form method="post" action="/sent">
<label>User <input name="user"></label> <label>Password <input type="password" name="password"></label>
<label>Code <input name="code"></label> <label>Comment <textarea name="comment"></textarea></label>
<label>Search <input name="q"></label> <button>Send</button></form>"#;

fn is_current_code(code: &str) -> bool {
    let totp = Totp::new(&SEED.into()).unwrap();
    (0..20)
        .any(|back| totp.code_at(jiff::Timestamp::now() - jiff::SignedDuration::from_secs(30 * back)).expose() == code)
}

#[test]
fn a_secret_goes_only_into_its_kind_of_field() {
    let site = Site::new(&[("/", FORM), ("/sent", "ok")]);
    let workspace = with_login(&site.url(""));
    piping(
        &workspace,
        &format!("vault add-secret token --any-field --site {}", site.url("")),
        "tok_51Habc\nsecond line",
    )
    .success();
    piping(&workspace, &format!("vault add-secret pin --site {}", site.url("")), "pin-90210").success();
    let mut host = workspace.mcp(&["--vault", "default"]);
    host.goto(&site.url("/"));
    for (field, placeholder) in [
        ("[name=user]", "mycoolpassword"),
        ("[name=comment]", "mycoolpassword"),
        ("[name=comment]", "user@example.org"),
        ("[name=q]", "cooljohnny1567"),
        ("[name=user]", "{{secret:pin}}"),
        ("[name=user]", "{{secret:unknown}}"),
    ] {
        assert_has(&fill(&mut host, field, placeholder).unwrap_err(), "nothing was typed");
    }
    click(&mut host, "button");
    assert_eq!(posted(&site, "/sent"), json!({"user": "", "password": "", "code": "", "comment": "", "q": ""}));

    host.goto(&site.url("/"));
    let login = json!({"type": "form_fill", "value": {"username": "user@example.org", "password": "mycoolpassword"}});
    host.execute(login).unwrap();
    fill(&mut host, "[name=code]", "999779").unwrap();
    fill(&mut host, "[name=comment]", "{{secret:token}}").unwrap();
    fill(&mut host, "[name=q]", "not mycoolpassword").unwrap();
    click(&mut host, "button");
    let sent = posted(&site, "/sent");
    assert_eq!([&sent["user"], &sent["password"]], [USER, PASSWORD]);
    assert_eq!([&sent["comment"], &sent["q"]], ["tok_51Habc\r\nsecond line", "not mycoolpassword"]);
    assert!(is_current_code(sent["code"].as_str().unwrap()));
}

#[test]
fn a_secret_goes_only_into_a_frame_of_its_own_origin() {
    let frames = r#"<iframe id="own" src="{{SELF}}/form"></iframe> <iframe id="other" src="{{OTHER}}/form"></iframe>
        <iframe id="sandboxed" sandbox="allow-scripts" src="{{SELF}}/form"></iframe>
        <iframe id="data" src="data:text/html,<input type=password name=password>"></iframe>"#;
    let site = Site::new(&[("/", frames), ("/form", FORM), ("/sent", "ok")]);
    let workspace = with_login(&site.url(""));
    let mut host = workspace.mcp(&["--vault", "default"]);
    let inside = |frame: &str, selector: &str| format!("#{frame} >> internal:control=enter-frame >> {selector}");
    for top in [site.url("/"), site.other("/")] {
        host.execute(json!({"type": "goto", "url": top, "wait_until": "load"})).unwrap();
        for frame in ["other", "sandboxed", "data"] {
            let error = fill(&mut host, &inside(frame, "[name=password]"), "mycoolpassword").unwrap_err();
            assert!(error.contains("origin-denied") && error.contains("nothing was typed"), "{frame}: {error}");
        }
        fill(&mut host, &inside("own", "[name=password]"), "mycoolpassword").unwrap();
        click(&mut host, &inside("own", "button"));
        assert_eq!(posted(&site, "/sent")["password"], PASSWORD);
    }
}

#[test]
fn a_code_is_spread_over_boxes_and_a_card_fits_its_form() {
    let page = r#"<form method="post" action="/sent"><p>
        <input name="a" maxlength="1"><input name="b" maxlength="1"><input name="c" maxlength="1">
        <input name="d" maxlength="1"><input name="e" maxlength="1"><input name="f" maxlength="1"></p>
        <label>Name on card <input name="holder"></label>
        <input name="number" autocomplete="cc-number" oninput="value = value.replace(/\D/g, '').replace(/(.{4})(?=.)/g, '$1 ')">
        <label>CVC <input name="cvc"></label> <input name="expiry" placeholder="MM/YY">
        <select name="month" autocomplete="cc-exp-month"><option>3<option>4<option>5</select>
        <select name="year" autocomplete="cc-exp-year"><option>30<option>31</select><button>Pay</button></form>"#;
    let site = Site::new(&[("/", page), ("/sent", "ok")]);
    let workspace = with_login("127.0.0.1");
    let card = "Ann Lee\n5555-4444-3333-1111\n04/2031\n737\n";
    piping(&workspace, "vault add-card", card).success();
    let mut host = workspace.mcp(&["--vault", "default"]);
    host.goto(&site.url("/"));
    assert_has(&fill(&mut host, "[name=number]", "4242 4242 4242 4242").unwrap_err(), "no list of sites");

    piping(&workspace, "vault add-card --site 127.0.0.1", card).success();
    assert_has(&fill(&mut host, "[name=holder]", "4242 4242 4242 4242").unwrap_err(), "nothing was typed");
    for (name, placeholder) in [
        ("a", "999779"),
        ("holder", "John Doe"),
        ("number", "4242 4242 4242 4242"),
        ("cvc", "[CardCVVPlaceholder]"),
        ("expiry", "[CardExpirationPlaceholder]"),
        ("month", "[CardExpirationPlaceholder]"),
        ("year", "[CardExpirationPlaceholder]"),
    ] {
        fill(&mut host, &format!("[name={name}]"), placeholder).unwrap();
    }
    let seen = host.observe();
    assert!(seen.matches("••••••").count() == 11 && !seen.contains("Ann"), "{seen}");
    click(&mut host, "button");
    let sent = posted(&site, "/sent");
    assert!(is_current_code(&["a", "b", "c", "d", "e", "f"].map(|name| sent[name].as_str().unwrap()).concat()));
    let card = ["holder", "number", "cvc", "expiry", "month", "year"].map(|name| &sent[name]);
    assert_eq!(card, ["Ann Lee", "5555 4444 3333 1111", "737", "04/31", "4", "31"]);
}

#[test]
fn a_models_script_and_a_secret_never_meet() {
    let site = Site::new(&[("/", FORM)]);
    let workspace = with_login("127.0.0.1");
    let mut host = workspace.mcp(&["--vault", "default"]);
    let script = json!({"type": "evaluate_js", "code": "document.forms[0].password.value.length"});
    host.goto(&site.url("/"));
    fill(&mut host, "[name=password]", "mycoolpassword").unwrap();
    assert_has(&host.execute(script.clone()).unwrap_err(), "may not run script");

    host.goto(&site.url("/"));
    host.execute(script).unwrap();
    assert_has(&fill(&mut host, "[name=password]", "mycoolpassword").unwrap_err(), "has run script");
}

#[test]
fn a_plugin_types_placeholders_and_runs_no_script_beside_them() {
    let (site, workspace) = (Site::new(&[("/", FORM), ("/sent", "ok")]), with_login("127.0.0.1"));
    for right in ["interact", "script"] {
        let rights = format!("read = ['127.0.0.1']\n{right} = ['127.0.0.1']");
        workspace.write(&format!("{right}/plugin.wasm"), crate::plugins::guests::misbehaving(right));
        workspace
            .write(&format!("{right}/plugin.toml"), format!("name = '{right}'\nversion = '1.0.0'\n[rights]\n{rights}"));
        civetta(&workspace, &format!("plugin install {right} --yes")).success();
    }
    // The admin may run script anywhere, so a refusal is the plugin's own.
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({"vault_id": "default"}));
    let call = |tool: &str, text: &str| api.execute(&session, json!({"type": tool, "text": text}));
    api.goto(&session, &site.url("/"));
    assert_has(&call("interact__fill_password", "[name=comment]").to_string(), "nothing was typed");
    assert_eq!(call("interact__fill_password", "[name=password]")["success"], true);
    assert_has(&call("script__script", "document.title").to_string(), "may not run script");
    assert_eq!(api.execute(&session, json!({"type": "evaluate_js", "code": "document.title"}))["success"], true);
    api.execute(&session, json!({"type": "click", "selector": "button"}));
    let sent = posted(&site, "/sent");
    assert_eq!([&sent["comment"], &sent["password"]], ["", PASSWORD]);
}

#[test]
fn a_secret_cannot_be_copied_out_of_its_field() {
    let site = Site::new(&[("/", FORM), ("/sent", "ok")]);
    let workspace = workspace();
    piping(&workspace, "vault add-secret token --any-field --site 127.0.0.1", "tok_51Habc").success();
    let mut host = workspace.mcp(&["--vault", "default"]);
    for (value, pasted) in [("plain", "plain"), ("{{secret:token}}", "plain")] {
        host.goto(&site.url("/"));
        fill(&mut host, "[name=code]", value).unwrap();
        for key in ["ControlOrMeta+A", "ControlOrMeta+C", "Tab", "ControlOrMeta+V"] {
            host.execute(json!({"type": "press_key", "key": key})).unwrap();
        }
        click(&mut host, "button");
        assert_eq!(posted(&site, "/sent")["comment"], pasted);
    }
}
