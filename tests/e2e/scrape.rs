//! `civetta scrape` on real pages: what the browser draws becomes Markdown, one page or many.

use std::sync::Arc;

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use civetta_test_support::Site;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::workspace;

/// The Markdown of the site's `/`, with its own origin left out of addresses.
fn scrape(site: &Site, options: &[&str]) -> String {
    let markdown = workspace().run(["scrape", &site.url("/")].iter().chain(options)).success();
    markdown.replace(&site.url(""), "").trim_end().to_owned()
}

fn page(body: &str) -> Site {
    Site::new(&[("/", &format!("<!doctype html><title>Page</title>{body}"))])
}

fn records(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn what_is_rendered_is_scraped_in_reading_order() {
    let body = r#"<h1>Tides <a href="/#tides">¶</a></h1>
        <p id=late></p><script>late.textContent = "Made by script"</script>
        <p hidden>Unseen</p><p style="opacity:0">Unseen</p><p style="position:absolute;left:-9999px">Unseen</p>
        <x-card><template shadowrootmode=closed><h2><slot name=title></slot></h2><p>In shadow</p></template>
          <span slot=title>Slotted</span><span slot=nowhere>Unseen</span></x-card>
        <iframe src="{{OTHER}}/frame"></iframe>
        <p>Un<span>broken</span> <span style="display:inline-block">two</span><span style="display:inline-block">boxes</span></p>
        <p style="white-space:pre-line">One line
        and another</p>
        <p><label>Name <input value=Ada></label> <input type=password value=Unseen> <select><option>Tea<option selected>Milk</select>"#;
    let site = Site::new(&[("/", body), ("/frame", "<p>In a frame, <a href=next>next</a>")]);
    let expected = format!(
        "# Tides\n\nMade by script\n\n## Slotted\n\nIn shadow\n\nIn a frame, [next]({})\n\nUnbroken two boxes\n\n\
         One line  \nand another\n\nName Ada Milk",
        site.other("/next")
    );
    assert_eq!(scrape(&site, &[]), expected);
}

#[test]
fn lists_quotes_and_definitions_keep_their_shape() {
    let site = page(
        "<ol start=3><li>Boil<ul><li><input type=checkbox checked> water</ul><li hidden>Unseen<li value=7>Pour</ol>
         <ol reversed><li>Two<li>One</ol>
         <blockquote><p>Said <em>once</em><p>H<sub>2</sub>O, <s>$5</s> $4</blockquote>
         <dl><dt>Ebb<dd>Going out</dl>
         <details open><summary>More</summary>Shown</details>",
    );
    assert_eq!(
        scrape(&site, &[]),
        "3. Boil\n   - [x] water\n7. Pour\n\n2. Two\n1. One\n\n> Said *once*\n>\n> H<sub>2</sub>O, ~~$5~~ $4\n\n\
         Ebb\n: Going out\n\nMore\n\nShown"
    );
}

#[test]
fn code_survives_every_kind_of_highlighting() {
    let site = page(
        "<pre><code class=language-rust><span>let</span><span> </span>a = b &lt; *c;\n<span>\t</span>d</code></pre>
         <pre class=lang-js><div><span class=lineno>1</span>if (a)</div><div><span class=lineno>2</span>  b()</div></pre>
         <pre>one<br>&nbsp;&nbsp;two<button>Copy</button></pre>
         <div style='white-space:pre'><span>for a:</span>\n<span>    </span><span>b</span></div>
         <code style='display:block;white-space:pre'>x  =  1</code>
         <p>Call <code>a_b(*c)</code>, not &lt;script&gt;.",
    );
    assert_eq!(
        scrape(&site, &[]),
        "```rust\nlet a = b < *c;\n\td\n```\n\n```js\nif (a)\n  b()\n```\n\n```\none\n  two\n```\n\n\
         ```\nfor a:\n    b\n```\n\n```\nx  =  1\n```\n\nCall `a_b(*c)`, not \\<script>."
    );
}

#[test]
fn tables_keep_each_cell_under_its_header() {
    let site = page(
        "<table><tr><td></td><th>Mon<th>Tue<th hidden>Unseen
           <tr><th rowspan=2>Early<td><td>7<td hidden>Unseen
           <tr><td style='visibility:hidden'>Unseen<td><a href=/b>8|9</a></table>
         <div role=table><div role=row><span role=columnheader>Port</span><span role=columnheader>Depth</span></div>
           <div role=row style='display:contents'><span role=cell>Holm</span><span role=cell>4</span></div></div>
         <table><tr><td><h2>Layout</h2><td>Beside</table>",
    );
    assert_eq!(
        scrape(&site, &[]),
        "| | Mon | Tue |\n| --- | --- | --- |\n| Early | | 7 |\n| Early | | [8\\|9](/b) |\n\n\
         | Port | Depth |\n| --- | --- |\n| Holm | 4 |\n\n## Layout\n\nBeside"
    );
}

#[test]
fn links_and_images_have_their_real_addresses() {
    let blank = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";
    let site = page(&format!(
        "<base href=/v2/><style>img {{ width: 40px; height: 40px }}</style>
         <p><a href='../a b?c=1&amp;d#e'>Up</a> <a href='javascript:void 0'>Script</a>
         <p style='margin-top:9000px'><img alt=Lazy src='{blank}' data-src=lazy.png>
         <p><img alt=Native loading=lazy src=native.png>
         <p><img alt=Set src='{blank}' data-srcset='set.png 1x'>
         <p><picture><source srcset=picture.webp><img alt=Picture></picture>
         <p><img alt=Inline src='{blank}'>"
    ));
    assert_eq!(
        scrape(&site, &[]),
        "[Up](/a%20b?c=1&d#e) Script\n\n![Lazy](/v2/lazy.png)\n\n![Native](/v2/native.png)\n\n![Set](/v2/set.png)\n\n\
         ![Picture](/v2/picture.webp)\n\nInline"
    );
}

#[test]
fn options_narrow_the_scrape() {
    let site = page(
        "<nav><a href=/>Home</a></nav>
         <main><h1>Mugs</h1><div class=part><p class=part><a href=/blue>Blue</a> <img src=/b.png alt=Mug></div></main>
         <footer class=part>Legal</footer>",
    );
    let workspace = workspace();
    let mut mcp = workspace.mcp(&[]);
    mcp.goto(&site.url("/"));
    let mut with = |options| mcp.call("scrape", options).map(|text| text.replace(&site.url(""), ""));
    for (options, expected) in [
        (json!({"only_main_content": true}), "# Mugs\n\n[Blue](/blue) ![Mug](/b.png)"),
        (json!({"selector": ".part", "scrape_images": false}), "[Blue](/blue)\n\nLegal"),
        (json!({"selector": "footer, h1", "only_main_content": true}), "# Mugs\n\nLegal"),
        (json!({"ignored_tags": ["MAIN", "<footer>"], "scrape_links": false}), "Home"),
        (json!({"only_images": true}), "- ![Mug](/b.png)"),
    ] {
        assert_eq!(with(options.clone()).unwrap().trim_end(), expected, "{options}");
    }
    assert!(with(json!({"ignored_tags": [".part"]})).unwrap_err().contains("`.part` is not the name of a tag"));

    let flags = ["--only-main-content", "--no-links", "--no-images", "--ignored-tags", "h1,h2"];
    assert_eq!(scrape(&site, &flags), "Blue");
    let short = scrape(&site, &["--selector", "p", "--link-placeholders"]);
    assert_eq!(short, "[Blue](link1) ![Mug](img1)\n\n[img1]: /b.png\n[link1]: /blue");
}

#[test]
fn a_bad_url_does_not_end_a_batch() {
    let site = Site::new(&[("/a", "<title>A</title>First"), ("/b", "Second")]);
    let urls = [site.url("/a?delay=300"), "not a url".into(), site.url("/gone"), site.url("/redirect?to=/b")];
    let run = workspace().run(["scrape".to_owned()].iter().chain(&urls));
    let lines = records(&run.stdout);
    assert!(run.failure().contains("2 of 4 pages"));
    assert_eq!(lines.iter().map(|line| line["input"].as_str().unwrap()).collect::<Vec<_>>(), urls);
    assert_eq!((&lines[0]["title"], &lines[0]["markdown"]), (&json!("A"), &json!("First")));
    assert_eq!(lines[1]["error"]["code"], "invalid-url");
    assert!(lines[2]["error"]["message"].as_str().unwrap().contains("404"), "{}", lines[2]);
    assert_eq!((&lines[3]["url"], &lines[3]["markdown"]), (&json!(site.url("/b")), &json!("Second")));
}

#[test]
fn a_download_is_not_taken_for_the_page_before_it() {
    let site = page("First");
    site.add_raw("/file", &[("content-disposition", "attachment; filename=a.bin")], b"data");
    let urls = [site.url("/"), site.url("/file"), site.url("/gone")];
    let run = workspace().run(["scrape", "-j", "1", "--allow-error-status", &urls[0], &urls[1], &urls[2]]);
    let lines = records(&run.stdout);
    assert!(lines[1]["error"]["message"].as_str().unwrap().contains("is a download"), "{}", lines[1]);
    assert!(lines[2]["markdown"].as_str().unwrap().contains("not found"), "{}", lines[2]);
}

#[test]
fn pages_from_a_list_load_side_by_side() {
    // No page is served until all three have been asked for.
    let everyone = Arc::new(Barrier::new(3));
    let meet = move || async move {
        everyone.wait().await;
        Html("Met")
    };
    let site = Site::with_routes(&[], Router::new().route("/meet", get(meet)));
    let workspace = workspace();
    let list = format!("\u{feff}# Ports\r\n{0}?1\r\n\r\n {0}?2 \r\n{0}?3", site.url("/meet"));
    workspace.write("urls.txt", list.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let output = workspace.run(["scrape", "--list", "urls.txt", "--jobs", "3"]).success();
    assert_eq!(records(&output).iter().map(|line| &line["markdown"]).collect::<Vec<_>>(), ["Met"; 3]);
}

#[test]
fn bad_arguments_are_refused_before_any_page_loads() {
    let (site, workspace) = (page("Text"), workspace());
    let url = site.url("/");
    workspace.write("empty.txt", "# nothing\n");
    for (arguments, cause) in [
        (&["--list", "missing.txt"][..], "missing.txt"),
        (&["--list", "empty.txt"], "lists no URLs"),
        (&[&url, &url, "--selector", "a["], "invalid-selector"),
        (&[&url, "--jobs", "0"], "--jobs"),
        (&[&url, "--only-images", "--no-images"], "--no-images"),
    ] {
        let error = workspace.run(["scrape"].iter().chain(arguments)).failure();
        assert!(error.contains(cause), "{arguments:?}: {error}");
    }
    assert!(site.requests().is_empty());
}
