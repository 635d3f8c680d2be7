//! Selectors against a real page. `scrape` shows what a selector matched, and each element has a word of its own.

use civetta_test_support::{Mcp, Site};
use serde_json::json;

const SHOP: &str = r#"<!doctype html>
<title>Shop</title>
<h1>Basket</h1>
<h2>Dairy</h2>
<ul id="goods">
  <li class="row" data-testid="milk"><span>Milk</span> <button>Drop1</button></li>
  <li class="row sale"><span>Oat   milk</span> <button disabled>Drop2</button></li>
  <li class="row" data-test="a b"><span>It's&nbsp;tea</span></li>
</ul>
<p class="a:b">Log <b>in</b></p>
<p>Price (1.5*2) >> here</p>
<div role="tab" aria-selected="true">Tab1</div><div role="tab">Tab2</div>
<button aria-pressed="mixed" aria-label="Bold text" title="Make it bold">Bold1</button>
<button aria-expanded="false">Save</button>
<button>Save all</button>
<div aria-hidden="true"><button>Save ghost</button></div>
<button hidden>Save hidden</button>
<input type="submit" value="Send1">
<label>Email address <input value="Field1"></label>
<label for="town">Town</label><input id="town" placeholder="Your town" value="Field2">
<span id="zip">Postcode</span><input aria-labelledby="zip" value="Field3">
<p><label><input type="checkbox" checked> Gift</label></p>
<p><label><input type="checkbox"> Fast</label></p>
<shop-card class="open"><template shadowrootmode="open">
  <section><p class="price">Open1</p><slot></slot>
    <shop-tag><template shadowrootmode="closed"><em class="price">Closed1</em></template></shop-tag>
  </section></template><q>Slotted1</q></shop-card>
<iframe id="near" src="/near"></iframe>
<iframe id="far" src="{{OTHER}}/far"></iframe>"#;

fn open(page: &str) -> (Site, civetta_test_support::Workspace, Mcp) {
    let frame = |word: &str| format!("<button class=pay onclick=\"this.textContent='Paid'\">{word}</button>");
    let site = Site::new(&[("/", page), ("/near", &frame("Near1")), ("/far", &frame("Far1"))]);
    let workspace = crate::workspace();
    let mut mcp = workspace.mcp(&[]);
    mcp.goto(&site.url("/"));
    (site, workspace, mcp)
}

fn matched(mcp: &mut Mcp, selector: &str) -> String {
    match mcp.call("scrape", json!({"selector": selector})) {
        Ok(markdown) => {
            let words = markdown.split_whitespace().filter(|word| !["-", "#", "##"].contains(word));
            words.map(|word| word.trim_matches('*')).collect::<Vec<_>>().join(" ")
        }
        Err(error) => error,
    }
}

/// Each line is a selector, ` => `, and the text of what it must match.
#[track_caller]
fn check(page: &str, cases: &str) {
    let (_site, _workspace, mut mcp) = open(page);
    let cases = cases.trim().lines().map(|line| line.trim().split_once(" => ").unwrap());
    let wrong: Vec<String> = cases
        .map(|(selector, expected)| (selector, expected, matched(&mut mcp, selector)))
        .filter(|(_, expected, found)| found != expected)
        .map(|(selector, expected, found)| format!("{selector}: expected `{expected}`, found `{found}`"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn css_and_its_extensions() {
    check(
        SHOP,
        r#"
        h2, h1 => Basket Dairy
        #goods > .sale + li => It's tea
        li:first-child ~ li:not(.sale) span => It's tea
        .a\:b => Log in
        li:has-text("OAT MILK") button => Drop2
        li:has(> button:disabled) span => Oat milk
        li:has(+ .sale) span => Milk
        li:not(:has(button)) => It's tea
        :text("milk") => Milk Oat milk
        :text-is("Milk") => Milk
        :text-matches("^drop\\d$", "i") => Drop1 Drop2
        :nth-match(li span, 2) => Oat milk
        li:nth-child(odd of .row) :is(span, q) => Milk It's tea
        button:has-text("Save"):visible >> nth=-1 => Save ghost
        "#,
    );
}

#[test]
fn text_in_every_form() {
    check(
        SHOP,
        r#"
        text=oat milk => Oat milk
        text=it's tea >> nth=0 => It's tea
        text="Save" => Save
        'Log' => Log in
        ~Log in => Log in
        text="Price (1.5*2) >> here" => Price (1.5*2) >> here
        text=/^tab\d/gi => Tab1 Tab2
        text=send1 => Send1
        internal:text="save a"i => Save all
        "#,
    );
}

#[test]
fn roles_labels_and_attributes() {
    check(
        SHOP,
        r#"
        role=button[name="Save"] => Save
        role=button[name="SAVE ALL" i] => Save all
        internal:role=button[name="save"i] => Save Save all
        role=button[name^="Save"][include-hidden] => Save Save all Save ghost
        role=button[name=/^bold t/i][pressed=mixed] => Bold1
        role=button[expanded=false] => Save
        role=button[disabled] => Drop2
        role=tab[selected=false] => Tab2
        role=heading[level=2] => Dairy
        role=checkbox[checked] >> .. => [x] Gift
        role=textbox[name="Postcode"] => Field3
        label=email => Field1
        internal:label="Town"s => Field2
        label=/^Post/ => Field3
        placeholder=your => Field2
        internal:attr=[title="make it"i] => Bold1
        id=town => Field2
        testid=milk => Milk Drop1
        data-test=a b => It's tea
        "#,
    );
}

#[test]
fn chains_filters_and_xpath() {
    check(
        SHOP,
        r#"
        li >> nth=1 >> button => Drop2
        li >> nth=-1 => It's tea
        ul >> > li >> has-not-text=milk => It's tea
        li >> internal:has="role=button[disabled]" >> span => Oat milk
        li >> :scope:not(.sale) >> span => Milk It's tea
        *css=li >> text=Drop1 => Milk Drop1
        h2 >> internal:or="h1" >> nth=0 => Basket
        role=listitem >> internal:and=".sale" >> span => Oat milk
        text=Save >> visible=true >> nth=1 => Save all
        //li[span="Milk"]/button => Drop1
        (//li)[3] => It's tea
        /html/body/h2 => Dairy
        .sale >> //span => Oat milk
        text=Drop1 >> .. >> xpath=following-sibling::li[1]/span => Oat milk
        "#,
    );
}

#[test]
fn shadow_roots_and_frames() {
    check(
        SHOP,
        r#"
        .price => Open1 Closed1
        body > .open > section > p => Open1
        shop-card section em => Closed1
        shop-card > q => Slotted1
        shop-card:has(em):has-text("closed1") >> p => Open1
        text=Closed1 => Closed1
        //em[@class="price"] => Closed1
        .pay => Near1 Far1
        .pay >> nth=1 => Far1
        #far >> internal:control=enter-frame >> role=button => Far1
        "#,
    );
}

#[test]
fn a_selector_cannot_spell_out_a_password() {
    // Each selector would add the form's word if it could see the password.
    let form = r#"<form>Leak <input type="password" value="hunter2"></form>"#;
    let page = format!(
        r#"<p>Safe</p><input value="hunter1">{form}<div><template shadowrootmode="open">{form}</template></div>"#
    );
    check(
        &page,
        r#"
        p, form:has([value^="hunt"]) => Safe
        p, form:has([V\41 LUE*="2" i]) => Safe
        p, form:not(:has(input:not([value^="hunt"]))) => Safe
        //p | //form[input[starts-with(@value, "hunt")]] => Safe
        //p | //form[.//attribute::*[. = "hunter2"]] => Safe
        p >> or="xpath=//form[input/@*='hunter2']" => Safe
        p >> or="internal:attr=[value=/hunter2/] >> .." => Safe
        p >> or="text=hunter2" >> or="role=textbox[name=/hunter2/] >> .." => Safe
        [value^="hunt"] => hunter1
        //input[starts-with(@value, "hunt")] => hunter1
        "#,
    );
}

#[test]
fn actions_take_selectors_and_explain_bad_ones() {
    let (_site, _workspace, mut mcp) = open(SHOP);
    let mut click = |selector: &str| mcp.execute(json!({"type": "click", "selector": selector}));
    assert!(click("text=Far1").unwrap().contains("Paid"));

    let ambiguous = click("role=tab").unwrap_err();
    assert!(["ambiguous-selector", "Tab1", "Tab2"].iter().all(|part| ambiguous.contains(part)), "{ambiguous}");

    for (selector, cause) in [
        ("txet=Save", "did you mean `text=Save`"),
        ("nothing:has(b:hovered)", "`b:hovered` is not valid CSS"),
        ("//li[", "not an XPath"),
        ("xpath=count(//li)", "not an XPath that selects elements"),
        ("text=/(/", "regular expression"),
    ] {
        let error = click(selector).unwrap_err();
        assert!(error.contains("invalid-selector") && error.contains(cause), "{selector}: {error}");
    }
}
