//! Which scraper takes a page.

use civetta_test_support::Site;

use super::*;

fn site() -> Site {
    let page = "<h1>Owls</h1><p>They hoot.</p>";
    Site::new(&[
        ("/loud/owls", page),
        ("/quiet/owls", page),
        ("/loud/none", "<p>No heading.</p>"),
        ("/loud/boom", "<h1>boom</h1>"),
    ])
}

fn scrape(probe: &mut Probe, url: &str, options: Value) -> Result<String, String> {
    probe.host.goto(url);
    probe.host.call("scrape", options)
}

#[test]
fn a_scraper_is_chosen_by_url_or_by_name() {
    let (site, mut probe) = (site(), Probe::asking("[rights]\nread = ['127.0.0.1']"));
    for (path, options, expected) in [
        ("/loud/owls", json!({}), "OWLS"),
        ("/quiet/owls", json!({}), "They hoot."),
        ("/quiet/owls", json!({"scraper": "probe__shout"}), "OWLS"),
        ("/loud/owls", json!({"scraper": "builtin"}), "They hoot."),
        ("/loud/owls", json!({"selector": "p"}), "They hoot."),
    ] {
        assert_has(&scrape(&mut probe, &site.url(path), options).unwrap(), &[expected]);
    }
    assert_has(&probe.host.call("scrape", json!({"scraper": "probe__shuot"})).unwrap_err(), &["probe__shout"]);
    assert_eq!(probe.workspace.run(["scrape", &site.url("/loud/owls")]).success().trim(), "OWLS");
}

#[test]
fn the_built_in_scraper_is_the_fallback() {
    let (site, mut probe) = (site(), Probe::asking("[rights]\nread = ['127.0.0.1']"));
    let (ungranted, crashing) = (site.other("/loud/owls"), site.url("/loud/boom"));
    for (url, expected) in [(&site.url("/loud/none"), "No heading."), (&crashing, "# boom"), (&ungranted, "They hoot.")]
    {
        assert_has(&scrape(&mut probe, url, json!({})).unwrap(), &[expected]);
    }
    for (url, fault) in [(&crashing, "too loud"), (&ungranted, "--read")] {
        assert_has(&scrape(&mut probe, url, json!({"scraper": "probe__shout"})).unwrap_err(), &[fault]);
    }
}
