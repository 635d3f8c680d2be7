use serde_json::json;

use super::{Visit, has};

const SHOW: &str =
    "<script>const show = async files => { for (const file of [...files]) say(file.name, await file.text()) }</script>";

#[test]
fn files_reach_inputs_choosers_and_drop_zones() {
    let mut visit = Visit::new();
    visit.workspace.write("a.txt", "one");
    let absolute = visit.workspace.write("in/b é.txt", "two");
    for body in [
        "<input type=file multiple aria-label=Attach onchange='show(files)'>",
        "<label>Attach<input type=file multiple hidden onchange='show(files)'></label>",
        "<button onclick=\"Object.assign(document.createElement('input'), {type: 'file', multiple: true, onchange: event => show(event.target.files)}).click()\">Attach</button>",
        "<div ondragover='return false' ondrop='show(event.dataTransfer.files); return false'>Attach</div>",
    ] {
        visit.open(&format!("{SHOW}{body}"));
        visit
            .on("upload_file", "Attach", json!({"file_paths": ["a.txt", absolute]}))
            .unwrap_or_else(|error| panic!("{body}: {error}"));
        visit.value("new Promise(done => setInterval(() => document.title.endsWith('two') && done()))");
        assert_eq!(visit.said(), "a.txt one b é.txt two");
    }
}

#[cfg(unix)]
#[test]
fn only_plain_files_in_the_allowed_folder_are_uploaded() {
    let mut visit = Visit::new();
    let folder = visit.workspace.folder();
    let outside = visit.workspace.write("../outside.txt", "secret");
    visit.workspace.write(".env", "secret");
    visit.workspace.write(".git/config", "secret");
    visit.workspace.write("in/a.txt", "plain");
    std::os::unix::fs::symlink(&outside, folder.join("out.txt")).unwrap();
    std::os::unix::fs::symlink(".env", folder.join("env.txt")).unwrap();
    visit.open("<input type=file aria-label=Attach onchange='say(1)'><button>Plain</button>");
    for (path, why) in [
        ("absent.txt", "there is no file"),
        ("../outside.txt", "outside the allowed folder"),
        (outside.canonicalize().unwrap().to_str().unwrap(), "outside the allowed folder"),
        ("out.txt", "outside the allowed folder"),
        (".env", "dotfile"),
        (".git/config", "dotfile"),
        ("env.txt", "dotfile"),
        ("in", "not a file"),
    ] {
        has(visit.on("upload_file", "Attach", json!({"file_path": path})).unwrap_err(), &[why]);
    }
    has(
        visit.on("upload_file", "Attach", json!({"file_paths": ["in/a.txt", "in/a.txt"]})).unwrap_err(),
        &["only one file"],
    );
    has(visit.on("upload_file", "Plain", json!({"file_path": "in/a.txt"})).unwrap_err(), &["asked for no file"]);
    assert_eq!(visit.said(), "");
}

fn saved(result: &str) -> Vec<u8> {
    let path = result.lines().find_map(|line| line.strip_prefix("downloaded ").or(line.strip_prefix("saved ")));
    std::fs::read(path.unwrap_or_else(|| panic!("{result}")).rsplit_once(" (").unwrap().0).unwrap()
}

#[test]
fn downloads_are_kept_among_the_sessions_files() {
    let mut visit = Visit::new();
    visit.site.add_raw("/report", &[("content-disposition", "attachment; filename=\"../report.csv\"")], b"a,b");
    visit.site.add("/notes.txt", "inline");
    visit.site.add("/logo.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='99' height='99'/>");
    visit.open(&format!(
        r#"{SHOW}<a href="/report?delay=200">Report</a> <a href=/report target=_blank>Tabbed</a> <a href=/notes.txt>Notes</a> <img src=/logo.svg alt=Logo>
        <button onclick="Object.assign(document.createElement('a'), {{href: window.URL.createObjectURL(new Blob(['made'])), download: 'made.txt'}}).click()">Export</button>
        <button>Nothing</button><input type=file aria-label=Attach>"#
    ));
    for (name, content) in
        [("Report", "a,b"), ("Tabbed", "a,b"), ("Export", "made"), ("Notes", "inline"), ("Logo", "<svg")]
    {
        let result = visit.on("download_file", name, json!({})).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(saved(&result).starts_with(content.as_bytes()), "{result}");
        has(&result, &[visit.workspace.home().join("files").to_str().unwrap()]);
    }
    has(visit.click("Export"), &["made-2.txt (4 bytes)"]);
    has(visit.on("upload_file", "Attach", json!({"file_path": "made.txt"})).unwrap(), &["Attach = \"made.txt\""]);
    has(visit.on("download_file", "Nothing", json!({"timeout": 300})).unwrap_err(), &["no download began"]);
    assert!(saved(&visit.act("save_pdf", json!({})).unwrap()).starts_with(b"%PDF"));
    assert_eq!(saved(&visit.mcp.goto(&visit.site.url("/report"))), b"a,b");
}
