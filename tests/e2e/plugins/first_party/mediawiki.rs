use super::*;

/// Debian's MediaWiki, with the fixture as its article "Little owl".
fn wiki(workspace: &Workspace) -> Server {
    let (program, folder) = (test_tool("mediawiki/usr/share/mediawiki"), workspace.folder());
    let settings = folder.join("LocalSettings.php");
    let php = || {
        let mut php = Command::new("php");
        php.current_dir(&program).env("MW_CONFIG_FILE", &settings);
        php
    };
    Server::start(|address| {
        let install =
            "maintenance/install.php Owls Admin --pass=a-long-password --dbtype=sqlite --scriptpath= --skins=Vector";
        let places = [format!("--dbpath={}", folder.display()), format!("--confpath={}", folder.display())];
        Run::of(php().args(install.split(' ')).args(places).arg(format!("--server=http://{address}"))).success();
        let more = r#"wfLoadExtension("Cite", "$IP/extensions-core/Cite/extension.json"); $wgRawHtml = true;
            $wgSkinMetaTags = ["og:title", "og:type"]; $wgCacheDirectory = __DIR__;"#;
        std::fs::write(&settings, std::fs::read_to_string(&settings).unwrap() + more).unwrap();
        let article = std::fs::File::open(fixture("little-owl.wiki")).unwrap();
        Run::of(php().args(["maintenance/edit.php", "Little owl"]).stdin(article)).success();
        let mut server = php();
        server.args(["-S", address]);
        server
    })
}

#[test]
fn scrapes_an_article_of_a_real_wiki_and_leaves_its_other_pages() {
    let (workspace, mut host) = host_with("mediawiki");
    let wiki = wiki(&workspace);
    for skin in ["vector", "vector-2022"] {
        host.goto(&wiki.url(&format!("/index.php?title=Little_owl&useskin={skin}")));
        let article = host.call("scrape", json!({"max_tokens": 0})).unwrap();
        assert_has(
            &article,
            &[
                "# Little owl\n",
                "- Family: Strigidae\n- Range: Europe, Asia\n",
                "The **little owl** is a small owl.[^1] It eats insects[^2] and worms.[^1]",
                &format!("[main page]({}", wiki.url("/index.php")),
                "## Size\n",
                "| Female | 22 cm |",
                r"$m=\rho _{0}V$",
                "[^1]: *Owls of Europe*, page 12.",
                "Categories: Owls; Birds of Europe",
            ],
        );
        assert_lacks(&article, &["edit", "Contents", "Log in", "Privacy policy", "All owls", "↑"]);
    }
    guests::install(&workspace, "plugins/structured-data");
    host.notification(LIST_CHANGED);
    let found = call_for_json(&mut host, "structured-data__read", json!({}));
    assert_eq!(found["opengraph"], json!({"og:title": "Little owl - Owls", "og:type": "website"}));

    host.goto(&wiki.url("/index.php?title=Little_owl&action=history"));
    assert_has(&host.call("scrape", json!({})).unwrap(), &["Revision history", "Log in"]);
}
