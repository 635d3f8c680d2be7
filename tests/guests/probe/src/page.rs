use civetta_sdk::bindings::civetta::plugin::page::{Target, click, fill};
use civetta_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Steps {
    /// Each a verb and, after a space, its object.
    steps: Vec<String>,
}

/// Takes each step on the page, and gives what they returned.
#[tool]
fn drive(page: &Page, Steps { steps }: Steps) -> Result<Vec<String>> {
    steps.iter().map(|step| take(page, step)).collect()
}

/// The same, although it says that it only reads.
#[tool(read_only)]
fn peek(page: &Page, steps: Steps) -> Result<Vec<String>> {
    drive(page, steps)
}

fn take(page: &Page, step: &str) -> Result<String> {
    let (verb, object) = step.split_once(' ').unwrap_or((step, ""));
    let done = match verb {
        "url" => return page.url(),
        "html" => return page.html(),
        "observe" => return page.observe(),
        "markdown" => {
            return page.markdown(None, &ScrapeOptions { only_main_content: false, links: true, images: true });
        }
        "texts" => return Ok(page.locate(object).texts()?.join("|")),
        "evaluate" => return page.evaluate(object),
        "cookies" => {
            return Ok(page.cookies()?.iter().map(|cookie| format!("{}={};", cookie.name, cookie.value)).collect());
        }
        // What the guest itself learns from a step that fails.
        "try" => return Ok(take(page, object).unwrap_or_else(|error| error.message)),
        "click" => page.locate(object).click(),
        "click_id" => click(&Target::Id(object.into())).map_err(|error| Error::new(error.message)),
        "fill_id" => fill(&Target::Id(object.into()), "typed").map_err(|error| Error::new(error.message)),
        "fill" => page.locate(object).fill("typed"),
        "press" => page.press_key(object),
        "upload" => page.locate("input[type=file]").upload(object),
        "download" => page.locate(object).download(),
        "goto" => page.goto(object),
        "open" => page.open_tab(object),
        "back" => page.go_back(),
        "store" => state::set("note", &object),
        "recall" => state::get::<String>("note").map(drop),
        _ => Err(Error::invalid(format!("no step `{verb}`"))),
    };
    done.map(|()| String::new())
}

/// Shouts the heading of pages under /loud/, and leaves those with none.
#[scraper("*/loud/*")]
fn shout(page: &Page, _: &ScrapeOptions) -> Result<Option<String>> {
    let heading = page.locate("h1").first()?.map(|heading| heading.text.to_uppercase());
    assert_ne!(heading.as_deref(), Some("BOOM"), "too loud");
    Ok(heading)
}
