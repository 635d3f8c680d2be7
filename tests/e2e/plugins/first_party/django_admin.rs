use std::io::{Read, Write};

use super::*;

struct Admin {
    host: Mcp,
    django: Server,
    workspace: Workspace,
}

impl Admin {
    /// The pack, set up as an operator would for one site.
    fn start(password: &str) -> Self {
        let workspace = crate::workspace();
        let django = Server::start(|address| {
            let mut python = Command::new(test_tool("python/bin/python"));
            python.arg("-B").arg(fixture("django/serve.py")).arg(address).arg(workspace.folder().join("library.db"));
            python
        });
        let install = ["plugin", "install", "--yes", "--site", &django.url("")];
        Run::of(workspace.command(install).arg(guests::built("plugins/django-admin"))).success();
        let settings = "--secret username=env:NAME --secret password=env:PASSWORD";
        plugin(&workspace, &format!("set django-admin --config url={} {settings}", django.url("/admin/"))).success();
        let mut host = workspace.command(["mcp"]);
        host.env("NAME", "ada").env("PASSWORD", password);
        Self { host: Mcp::start(host), django, workspace }
    }

    fn logged_in() -> Self {
        let mut admin = Self::start("hoot");
        admin.call("log_in", json!({})).unwrap();
        admin
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let result = call(&mut self.host, &format!("django-admin__{tool}"), arguments)?;
        Ok(serde_json::from_str(&result).unwrap_or(result.into()))
    }

    /// A book as the database has it.
    fn stored(&self, id: u32) -> Value {
        let (mut connection, mut reply) = (std::net::TcpStream::connect(&self.django.address).unwrap(), String::new());
        write!(connection, "GET /stored/{id} HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
        connection.read_to_string(&mut reply).unwrap();
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

#[test]
fn says_when_it_is_not_logged_in() {
    let mut admin = Admin::start("wrong");
    assert_has(&admin.call("list_models", json!({})).unwrap_err(), &["call `log_in` first"]);
    assert_has(&admin.call("log_in", json!({})).unwrap_err(), &["the login failed: Please enter the correct"]);
}

#[test]
fn lists_searches_and_reads() {
    let mut admin = Admin::logged_in();
    assert_has(
        &admin.call("list_models", json!({})).unwrap().to_string(),
        &[r#"{"model":"library.book","name":"Books"}"#],
    );
    let last = admin.call("list_records", json!({"model": "library.book", "page": 3})).unwrap();
    assert_eq!([&last["total"], &last["pages"]], [25, 3]);
    assert_eq!(
        last["records"][4],
        json!({"id": "25", "columns": {"title": "Fable 25", "author": "Pliny", "in_print": false}})
    );
    let query = json!({"model": "library.book", "search": "2", "filters": {"in_print__exact": "0"}});
    assert_eq!(admin.call("list_records", query).unwrap()["total"], 2);

    let topic = admin.call("get_record", json!({"model": "library.topic", "id": "a/b_c d"})).unwrap();
    assert_eq!(topic, json!({"code": "a/b_c d"}));
    for (tool, arguments, fault) in [
        ("list_records", json!({"model": "library.book", "filters": {"nope": "1"}}), "does not accept those filters"),
        ("list_records", json!({"model": "library.author", "search": "x"}), "has no search box"),
        ("list_records", json!({"model": "library.owl"}), "no such model"),
        ("get_record", json!({"model": "library.book", "id": "99"}), "exist"),
    ] {
        assert_has(&admin.call(tool, arguments).unwrap_err(), &[fault]);
    }

    guests::install(&admin.workspace, "plugins/table-export");
    admin.host.notification(LIST_CHANGED);
    admin.host.goto(&admin.django.url("/admin/library/book/"));
    let exported = call_for_json(&mut admin.host, "table-export__export_table", json!({"table": "#result_list"}));
    assert_eq!((&exported["row_count"], &exported["count_checked"]), (&json!(25), &json!(true)));
}

#[test]
fn adds_changes_and_deletes() {
    let mut admin = Admin::logged_in();
    let fields = json!({
        "title": "Owls & <b>", "author": "Pliny", "in_print": false, "published": "2020-02-29", "notes": "One\nTwo",
        "topics": ["birds", "myth"],
    });
    let addition = json!({"model": "library.book", "fields": fields});
    assert_eq!(admin.call("add_record", addition.clone()).unwrap()["id"], "26");
    let book = json!({"id": 26, "title": "Owls & <b>", "author_id": 2, "in_print": false, "published": "2020-02-29", "notes": "One\r\nTwo"});
    assert_eq!(admin.stored(26), json!({"books": [book], "topics": ["birds", "myth"]}));
    assert_has(&admin.call("add_record", addition).unwrap_err(), &["title: Book with this Title already exists"]);

    let record = json!({"model": "library.book", "id": "26"});
    let mut shown = admin.call("get_record", record.clone()).unwrap();
    assert_eq!((shown.as_object_mut().unwrap().remove("id").unwrap(), shown), (json!("26"), fields));
    let change = |fields: Value| json!({"model": "library.book", "id": "26", "fields": fields});
    admin.call("change_record", change(json!({"topics": ["myth"], "in_print": true}))).unwrap();
    let stored = admin.stored(26);
    assert_eq!(
        json!([stored["topics"], stored["books"][0]["in_print"], stored["books"][0]["author_id"]]),
        json!([["myth"], true, 2])
    );
    assert_has(&admin.call("change_record", change(json!({"titel": "x"}))).unwrap_err(), &["no field `titel`"]);

    let author = |cascade: bool| json!({"model": "library.author", "id": "1", "cascade": cascade});
    assert_has(&admin.call("delete_record", author(false)).unwrap_err(), &["nothing was deleted", "Fable 2"]);
    assert_eq!(admin.stored(2)["books"][0]["title"], "Fable 2");
    admin.call("delete_record", author(true)).unwrap();
    admin.call("delete_record", json!({"model": "library.book", "id": "1"})).unwrap();
    assert_eq!([&admin.stored(1)["books"], &admin.stored(2)["books"]], [&json!([]); 2]);
}

#[test]
fn logs_in_at_the_configured_origin_only() {
    let (admin, site) = (Admin::start("hoot"), Site::new(&[]));
    let (run, login) = (|words: &str| plugin(&admin.workspace, words), admin.django.url("/admin/"));
    run("set django-admin --unset url").success();
    assert_has(&run(&format!("call django-admin log_in --url {login}")).failure(), &["needs this plugin's `url`"]);
    run(&format!("grant django-admin --navigate {}", site.url(""))).success();
    run(&format!("set django-admin --config url={}", site.url(&format!("/redirect?to={login}")))).success();
    assert_has(&run("call django-admin log_in").failure(), &["so nothing was typed"]);
}
