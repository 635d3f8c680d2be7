use serde_json::json;

use super::{Visit, has};

#[test]
fn text_sticks_in_every_kind_of_field() {
    let mut visit = Visit::new();
    for (field, typed, held) in [
        ("<input id=f value=old>", "naïve 日本語 😀", "naïve 日本語 😀"),
        ("<input id=f value=old>", "", ""),
        ("<input id=f type=email value=a@b.example>", "c@d.example", "c@d.example"),
        ("<input id=f type=number value=7>", "-1.5", "-1.5"),
        ("<textarea id=f>old</textarea>", "one\ntwo\n", "one\ntwo\n"),
        ("<input id=f type=date>", "2031-12-24", "2031-12-24"),
        ("<input id=f type=datetime-local>", "2031-12-24T17:30", "2031-12-24T17:30"),
        ("<input id=f type=time>", "17:30", "17:30"),
        ("<input id=f type=month>", "2031-12", "2031-12"),
        ("<input id=f type=week>", "2031-W52", "2031-W52"),
        ("<input id=f type=color>", "#1A73E8", "#1a73e8"),
        ("<input id=f type=range>", "80", "80"),
        (
            "<input id=f oninput=\"value = value.replace(/\\D/g, '').replace(/(....)(?=.)/g, '$1 ')\">",
            "12345678",
            "1234 5678",
        ),
        ("<input id=f onbeforeinput=\"return (event.data ?? '').length < 2\">", "keys only", "keys only"),
        ("<input id=f readonly onfocus=\"readOnly = false\">", "unlocked", "unlocked"),
        (
            "<input id=f onfocus=\"onfocus = null; removeAttribute('onfocus'); const twin = cloneNode(); replaceWith(twin); twin.focus()\">",
            "twin",
            "twin",
        ),
    ] {
        visit.open(&format!("<label>Field {field}</label>"));
        visit.fill("Field", typed).unwrap_or_else(|error| panic!("{field}: {error}"));
        assert_eq!(visit.value("JSON.stringify(f.value)"), json!(held).to_string(), "{field}");
    }
    visit.open("<input aria-label=Field value=one oninput='say(event.isTrusted)'>");
    has(visit.on("fill", "Field", json!({"value": 2, "clear_before_fill": false})).unwrap(), &["with \"one2\""]);
    assert_eq!(visit.said(), "true");
}

#[test]
fn editors_are_filled() {
    let mut visit = Visit::new();
    visit.open("<div id=e contenteditable aria-label=Body><p>old</p><p><b>text</b></p></div>");
    has(visit.fill("Body", "new text").unwrap(), &["Body = \"new text\""]);
    visit.open("<iframe title=Letter srcdoc='<body>old<script>document.designMode = \"on\"</script>'></iframe>");
    visit.act("fill", json!({"id": "I2", "value": "Dear all"})).unwrap();
    assert_eq!(visit.value("frames[0].document.body.innerText"), "Dear all");
    visit.open("<span onclick=\"outerHTML = '<input id=f>'; f.focus()\">Untitled</span>");
    visit.fill("Untitled", "Plans").unwrap();
    assert_eq!(visit.value("f.value"), "Plans");
}

#[test]
fn a_value_that_does_not_stick_is_a_failure() {
    let mut visit = Visit::new();
    for (field, typed, fault) in [
        ("<input maxlength=4>", "abcdef", "at most 4 characters"),
        ("<input oninput='value = value.slice(0, 4)'>", "abcdef", "now holds \"abcd\""),
        ("<input oninput=\"setTimeout(() => value = 'mine', 50)\">", "yours", "now holds \"mine\""),
        ("<input type=number>", "many", "now holds \"\""),
        ("<input type=date>", "24/12/2031", "a date such as"),
        ("<input type=range max=10>", "11", "within its range"),
        ("<input readonly>", "x", "read-only"),
        ("<input disabled>", "x", "is disabled"),
        ("<input>", "a\nb", "line break"),
        ("<input type=checkbox>", "x", "use check"),
    ] {
        visit.open(&format!("<label>Field {field}</label>"));
        has(visit.on("fill", "Field", json!({"value": typed, "timeout": 300})).unwrap_err(), &[fault]);
    }
}

#[test]
fn a_code_is_spread_over_its_boxes() {
    let mut visit = Visit::new();
    let boxes = |attributes: &str| {
        format!("<p>{}</p>", format!("<input aria-label=Digit style=width:30px {attributes}>").repeat(4))
    };
    for (kind, attributes) in [
        ("multi_factor_fill", ""),
        ("fill", "maxlength=1 oninput='nextElementSibling?.focus()'"),
        ("fill", "oninput='value = value.slice(-1)'"),
    ] {
        visit.open(&boxes(attributes));
        visit.on(kind, "Digit", json!({"value": "4821"})).unwrap();
        assert_eq!(visit.value("[...document.querySelectorAll('input')].map(box => box.value).join()"), "4,8,2,1");
    }
    has(visit.on("multi_factor_fill", "Digit", json!({"value": "48215"})).unwrap_err(), &["4 boxes"]);
}

#[test]
fn keys_go_to_the_focus() {
    let mut visit = Visit::new();
    visit.open("<form onsubmit=\"say('sent', a.value, b.value); return false\"><input id=a aria-label=First><input id=b><button hidden></button></form>");
    visit.on("fallback_fill", "First", json!({"value": "gone"})).unwrap();
    for key in ["Control+a", "Backspace", "x", "Tab", "Shift+Y", "Enter"] {
        visit.act("press_key", json!({"key": key})).unwrap();
    }
    visit.on("fill", "First", json!({"value": "z", "press_enter": true})).unwrap();
    assert_eq!(visit.said(), "sent x Y sent z Y");
    has(visit.act("press_key", json!({"key": "Entr"})).unwrap_err(), &["did you mean `Enter`"]);
}

#[test]
fn a_key_has_its_place_on_the_keyboard() {
    let mut visit = Visit::new();
    visit.open("<script>onkeydown = e => say(e.key, e.code, e.keyCode, e.location + ';')</script>Keys");
    for key in ["+", "*", "NumpadAdd", "NumpadEnter", "ControlRight", "ArrowLeft", "Shift+Digit1"] {
        visit.act("press_key", json!({"key": key})).unwrap();
    }
    assert_eq!(
        visit.said(),
        "+ Equal 187 0; * Digit8 56 0; + NumpadAdd 107 3; Enter NumpadEnter 13 3; Control ControlRight 17 2; \
         ArrowLeft ArrowLeft 37 0; Shift ShiftLeft 16 1; ! Digit1 49 0;"
    );
}

#[test]
fn boxes_are_set_not_toggled() {
    let mut visit = Visit::new();
    for body in [
        "<label><input type=checkbox>Agree</label>",
        "<input id=c type=checkbox hidden><label for=c>Agree</label>",
        "<label><input type=checkbox style='position:absolute;left:-999px'><i>☐</i> Agree to <a href=/terms>the very long terms and conditions</a></label>",
        "<div role=switch aria-checked=false onclick=\"ariaChecked = ariaChecked == 'false'\">Agree</div>",
    ] {
        visit.open(body);
        let name = if body.contains('☐') { "☐ Agree" } else { "Agree" };
        has(visit.on("check", name, json!({"value": true})).unwrap(), &["checked I", " checked"]);
        has(visit.on("check", name, json!({"value": true})).unwrap(), &["already checked"]);
        has(visit.on("check", name, json!({"value": false})).unwrap(), &[" unchecked"]);
    }
    visit.open("<label><input type=checkbox onclick='return false'>Stubborn</label><label><input type=radio checked>Only</label>");
    has(visit.on("check", "Stubborn", json!({})).unwrap_err(), &["is not checked"]);
    has(visit.on("check", "Only", json!({"value": false})).unwrap_err(), &["cannot be unchecked"]);
}

#[test]
fn options_are_chosen_with_one_trusted_event() {
    let mut visit = Visit::new();
    visit.open(
        r#"<select aria-label=Size onchange="say(value, event.isTrusted)"><option value=s>Small<option disabled>Medium
        <optgroup label=Big><option value=l>Large<option value=x selected>Extra   large</optgroup></select>
        <select aria-label=Toppings multiple><option selected>Ham<option>Egg<option>Kale</select>
        <select aria-label=Fixed onchange="value = 'A'"><option>A<option>B<option>C</select>"#,
    );
    for value in ["Large", "s", "extra large"] {
        visit.on("select_dropdown_option", "Size", json!({"value": value})).unwrap();
    }
    assert_eq!(visit.said(), "l true s true x true");
    let mut choose =
        |name, value| visit.on("select_dropdown_option", name, json!({"value": value, "timeout": 200})).unwrap_err();
    has(choose("Size", "Huge"), &["has no option \"Huge\"", "Small | Large"]);
    has(choose("Size", "Medium"), &["disabled"]);
    has(choose("Fixed", "C"), &["now shows \"A\""]);
    has(
        visit.on("select_dropdown_option", "Toppings", json!({"values": ["Egg", "Kale"]})).unwrap(),
        &["Toppings = \"Egg, Kale\""],
    );
}

#[test]
fn drop_downs_that_pages_build_are_operated() {
    let mut visit = Visit::new();
    let list = "<script>const offer = names => document.body.insertAdjacentHTML('beforeend', names.map(name => `<div role=option onclick=\"say('${name}'); document.body.prepend('${name}')\">${name}</div>`).join(''))</script>";
    for opener in [
        "<div role=combobox aria-label=City onpointerdown=\"setTimeout(offer, 99, ['Lima', 'Lyon'])\">Pick</div>",
        "<input role=combobox aria-label=City onkeyup=\"offer([value + 'ne', value])\">",
    ] {
        visit.open(&format!("{list}{opener}"));
        visit.on("select_dropdown_option", "City", json!({"value": "Lyon"})).unwrap();
        assert_eq!(visit.said(), "Lyon");
    }
}

#[test]
fn a_form_is_filled_by_what_its_fields_are_for() {
    let mut visit = Visit::new();
    visit.open(
        r#"<form id=f><input name=q placeholder=Search><input name=a autocomplete="shipping given-name"><input name=lastName>
        <label>E-mail address <input name=b></label><label>Street address <input name=c></label><input name=addr_line2>
        <select name=country onchange="d.hidden = false"><option>Chile<option value=FR>France</select><input id=d name=zip hidden>
        <input name=trap_email style="display:none"><label>Password <input name=e type=password></label>
        <label>Repeat password <input name=g type=password></label><label>Name on card <input name=h></label></form>"#,
    );
    let value = json!({"first_name": "1", "last_name": "2", "email": "3", "address1": "4", "address2": "5", "country": "France",
        "postal_code": "6", "new_password": "7", "cc_name": "8", "phone": "9"});
    has(visit.act("form_fill", json!({"value": value})).unwrap(), &["no field was found for phone"]);
    assert_eq!(
        visit.value("new URLSearchParams(new FormData(f)).toString()"),
        "q=&a=1&lastName=2&b=3&c=4&addr_line2=5&country=FR&zip=6&trap_email=&e=7&g=7&h=8"
    );
    has(visit.act("form_fill", json!({"value": {"emial": "x"}})).unwrap_err(), &["did you mean `email`"]);
}

#[test]
fn a_drop_down_is_scrolled_and_its_choice_is_checked() {
    let mut visit = Visit::new();
    visit.open(
        r#"<div id=c role=combobox aria-label=Plan onclick="pane.hidden = false; draw()">Free</div>
        <div id=pane hidden style="height:60px;overflow:auto" onscroll="draw()"><div id=list style="height:1000px;position:relative"></div></div>
        <script>function draw() {
          const first = Math.floor(pane.scrollTop / 20);
          list.innerHTML = [0, 1, 2, 3].map(n => first + n).filter(n => n < 50).map(n => `<div role=option onclick="choose(${n})"
            style="position:absolute;top:${n * 20}px">Plan ${n}</div>`).join('');
        }
        function choose(n) { if (n != 1) c.textContent = `Plan ${n}`; pane.scrollTop = 0; pane.hidden = true }</script>"#,
    );
    has(
        visit.on("select_dropdown_option", "Plan", json!({"value": "Plan 1"})).unwrap_err(),
        &["does not show it as chosen"],
    );
    has(visit.on("select_dropdown_option", "Plan", json!({"value": "Plan 12"})).unwrap(), &["Plan = \"Plan 12\""]);
}

#[test]
fn a_fill_touches_no_other_field_and_types_nothing_twice() {
    let mut visit = Visit::new();
    visit.open(
        r#"<p><input id=a aria-label=Kettles style=width:50px oninput="value = Math.min(10, value)"><input id=b style=width:50px value=3></p>
        <input aria-label=Tags onkeydown="if (event.key == ',') { say(value); value = ''; return false }">"#,
    );
    has(visit.fill("Kettles", "50").unwrap_err(), &["now holds \"10\""]);
    assert_eq!(visit.value("b.value"), "3");
    has(visit.fill("Tags", "rust,").unwrap_err(), &["whether the page took the text"]);
    assert_eq!(visit.said(), "rust");
}

#[test]
fn fields_that_pages_draw_themselves_are_operated() {
    let mut visit = Visit::new();
    visit.open(
        r#"<div onmousedown="keys.focus(); return false"><div style="height:0;overflow:hidden"><textarea id=keys oninput="code.textContent = value">old code</textarea></div><pre id=code>old code</pre></div>
        <div id=context aria-label=Notes style="height:40px"></div>
        <p style="position:relative"><input style="width:99px;height:40px"><span style="position:absolute;left:0;top:0;width:99px;height:40px">Email</span></p>
        <div role=checkbox aria-checked=mixed onclick="ariaChecked = ariaChecked != 'true'">All</div>
        <script>context.editContext = new EditContext(); context.editContext.ontextupdate = () => context.textContent = context.editContext.text</script>"#,
    );
    has(visit.fill("old code", "new code").unwrap(), &["now shows \"new code\""]);
    has(visit.fill("Notes", "jotted").unwrap(), &["Notes = \"jotted\""]);
    has(visit.fill("Email", "a@b.example").unwrap(), &["Email = \"a@b.example\""]);
    has(visit.on("check", "All", json!({"value": false})).unwrap(), &["All unchecked"]);
}
