use crate::test_pages::page;
use crate::{MarkdownOptions, markdown};

/// The capitalised words in the main content of a page in which `¶` stands for a paragraph of prose.
fn kept(body: &str) -> String {
    let prose = format!("<p>{}</>", "the tide comes in and the tide goes out again. ".repeat(6));
    let options = MarkdownOptions { only_main_content: true, links: false, ..MarkdownOptions::default() };
    let text = markdown(&page(&format!("<body>{}</>", body.replace('¶', &prose))), &options).text;
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| word.starts_with(char::is_uppercase));
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn an_article_loses_what_stands_around_it() {
    let page = "<header><h1><a href=/>Logo</></></><div><a href=/>Home</></><div hints=with-sidebar><h1>Title</>\
        <p>Byline</><div>¶<div hints=shareBar>Share</><div><a href=/>More</></>¶<p>End</></>\
        <div hints=sidebar>Side¶</></><div hints=comments>Reply¶¶¶¶</><div>Copyright</>";
    assert_eq!(kept(page), "Title Byline End");
}

#[test]
fn a_short_story_is_told_from_the_teasers_beside_it() {
    assert_eq!(kept("<div><article><h1>Title</>¶¶</><div>Teaser¶¶¶</></>"), "Title");
    assert_eq!(kept("<div><article><h1>Question</>¶¶</><article>Answer¶¶¶</></>"), "Question Answer");
}

#[test]
fn content_with_a_misleading_name_is_kept() {
    let page = "<article>¶¶¶<section hints=cookie-policy><h2 hints=cookie>Cookies</>¶</><aside hints=note>Mind</>\
        <table><tr><th hints=share>Share</></></><blockquote><footer>Author</></>\
        <pre><b hints=comments>Remark</></><aside>Advert</></>";
    assert_eq!(kept(page), "Cookies Mind Share Author Remark");
}

#[test]
fn a_page_that_is_no_article_keeps_all_but_its_furniture() {
    let card = |name| format!("<div hints=card><header><a href=/>{name}</></><div hints=card-footer>Price</></>");
    let cards = card("Mug") + &card("Jug");
    assert_eq!(kept(&format!("<nav>Menu</><div>{cards}</><footer>Legal</>")), "Mug Price Jug Price");
    assert_eq!(kept(&format!("<div>Offer</><main>{cards}</>")), "Mug Price Jug Price");

    let index = "<li><a href=/>a long title of one more post</></>".repeat(40);
    assert_eq!(kept(&format!("<div>¶¶</><div><ul>{index}<li><a href=/>Last</></></></>")), "Last");
}

#[test]
fn main_content_is_never_empty() {
    assert_eq!(kept("<nav>Only</>"), "Only");
    assert_eq!(kept("<main></><div>Outside</>"), "Outside");
    assert_eq!(kept("<main>Loading</><div>Story¶¶¶¶¶¶¶¶</>"), "Story");
    assert_eq!(kept("<h1>Thread</><div hints=comments>Reply¶¶</>"), "Thread Reply");
    assert_eq!(
        markdown(&Default::default(), &MarkdownOptions { only_main_content: true, ..Default::default() }).text,
        ""
    );
}
