//! Leaves out of a new page what the model has just seen on another: the site's menus, or a list that it comes back
//! to. The model goes on using the IDs that it saw there, and they are translated to those of the same lines here.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::LazyLock;

use civetta_session::Observation;
use regex::Regex;
use url::{Position, Url};

use super::sight::element_ids;
use crate::text::brief;

/// A page that repeats fewer elements than this is shown whole.
const MIN_FOLDED_IDS: usize = 12;
/// A shorter run costs no more than the line that would stand for it.
const MIN_RUN_IDS: usize = 3;
const KEPT_PAGES: usize = 8;

/// The ID that starts a line. Elsewhere such a word may be text, and lines that differ in one are not the same.
static LEADING_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^[ #-]*|\[)(([IBLFOM])[0-9]+) ").unwrap());

#[derive(Default)]
pub struct Folder {
    /// The latest first, one for each address.
    pages: VecDeque<Seen>,
    /// For each ID that was folded away, the ID that the model was shown for that line.
    shown_as: HashMap<String, String>,
}

struct Seen {
    url: String,
    text: String,
    /// By the ID that the model was shown, the ID here of each line that was folded away.
    now: HashMap<String, String>,
    /// The model was told of changes to it, so it no longer thinks of the page as this text.
    has_changed: bool,
}

struct Line<'a> {
    text: &'a str,
    /// The text without the numbers of its IDs.
    shape: Cow<'a, str>,
    ids: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn all_of(page: &'a str) -> Vec<Self> {
        let line = |text: &'a str| Self {
            text,
            shape: LEADING_ID.replace_all(text, "$1$3\0"),
            ids: LEADING_ID.captures_iter(text).filter_map(|found| Some(found.get(2)?.as_str())).collect(),
        };
        page.lines().map(line).collect()
    }

    fn has_control(&self) -> bool {
        self.ids.iter().any(|id| !id.starts_with(['L', 'F']))
    }

    fn name(&self) -> String {
        brief(&LEADING_ID.replace_all(self.text, "$1"), 30)
    }
}

impl Folder {
    /// Takes in a whole page, and returns what to show of it.
    pub fn fold(&mut self, page: &Observation) -> String {
        let previous = self.pages.front().filter(|previous| path_of(&previous.url) != path_of(&page.url));
        let folded = previous.is_some().then(|| self.without_repeats(page)).flatten();
        let (shown, now) = folded.unwrap_or_else(|| (page.text.clone(), HashMap::new()));
        self.pages.retain(|earlier| earlier.url != page.url);
        self.pages.push_front(Seen { url: page.url.clone(), text: page.text.clone(), now, has_changed: false });
        self.pages.truncate(KEPT_PAGES);
        shown
    }

    /// They are changes to an earlier page when a popup has closed.
    pub fn saw_changes(&mut self, url: &str) {
        let place = self.pages.iter().position(|page| page.url == url).unwrap_or(0);
        if let Some(page) = self.pages.remove(place) {
            self.pages.push_front(Seen { has_changed: true, ..page });
        }
    }

    /// The ID on the current page of the line that the model knows by `id`, if that line was folded away.
    pub fn translated(&self, id: &str) -> Option<&str> {
        let current = self.pages.front()?;
        let is_here = element_ids(&current.text).any(|own| own == id);
        current.now.get(self.first_shown(id)).filter(|_| !is_here).map(String::as_str)
    }

    /// `text` without the lines that are only a link, if that link was folded away. Links with a number may be counts.
    pub fn without_menus(&self, text: &str) -> String {
        let folded: HashSet<_> =
            self.pages.iter().take(1).flat_map(|page| page.now.values()).map(String::as_str).collect();
        let is_menu = |line: &Line| {
            matches!(line.ids[..], [id] if folded.contains(id) && line.text.starts_with('L'))
                && !line.shape.contains(|c: char| c.is_ascii_digit())
        };
        Line::all_of(text).iter().filter(|line| !is_menu(line)).map(|line| line.text).collect::<Vec<_>>().join("\n")
    }

    fn first_shown<'a>(&'a self, id: &'a str) -> &'a str {
        self.shown_as.get(id).map_or(id, String::as_str)
    }

    fn without_repeats(&mut self, page: &Observation) -> Option<(String, HashMap<String, String>)> {
        let (lines, previous) = (Line::all_of(&page.text), self.pages.front()?);
        let last_visit = self.pages.iter().find(|earlier| earlier.url == page.url);
        let sources: Vec<_> = last_visit.into_iter().chain([previous]).map(Source::of).collect();

        let (mut runs, mut now, mut at) = (Vec::new(), HashMap::new(), 1);
        while at < lines.len() {
            let longest = sources.iter().map(|source| source.run_at(&lines, at)).max_by_key(|run| run.len());
            let mut pairs = HashMap::new();
            let mut end = at;
            for (earlier, line) in longest.unwrap_or_default().iter().zip(&lines[at..]) {
                let known = earlier.ids.iter().map(|id| self.first_shown(id));
                // One ID can stand for only one element.
                if known.clone().any(|id| now.contains_key(id) || pairs.contains_key(id)) {
                    break;
                }
                pairs.extend(known.zip(&line.ids).map(|(known, id)| (known.to_owned(), (*id).to_owned())));
                end += 1;
            }
            // Text around the elements stays: it may be what the page is about.
            let last = (at..end).rfind(|place| !lines[*place].ids.is_empty());
            match last.filter(|_| pairs.len() >= MIN_RUN_IDS) {
                Some(last) => {
                    runs.push(at..last + 1);
                    now.extend(pairs);
                    at = last + 1;
                }
                None => at += 1,
            }
        }
        if now.len() < MIN_FOLDED_IDS {
            return None;
        }
        let title = relative_title(lines[0].text, &page.url, &previous.url);
        self.shown_as.extend(now.iter().map(|(known, id)| (id.clone(), known.clone())));
        Some((title + &shown(&lines, &runs), now))
    }
}

/// An earlier page, indexed.
struct Source<'a> {
    lines: Vec<Line<'a>>,
    first_place: HashMap<String, usize>,
    has_changed: bool,
}

impl<'a> Source<'a> {
    fn of(page: &'a Seen) -> Self {
        let lines = Line::all_of(&page.text);
        let first_place = lines.iter().enumerate().rev().map(|(place, line)| (line.shape.to_string(), place)).collect();
        Self { lines, first_place, has_changed: page.has_changed }
    }

    /// Its lines that those from `at` repeat, starting with an element. A field or button counts only in the header
    /// that both pages start with: further down, the same words may act on another record.
    fn run_at(&self, lines: &[Line], at: usize) -> &[Line<'a>] {
        let Some(&start) = self.first_place.get(&*lines[at].shape).filter(|_| !lines[at].ids.is_empty()) else {
            return &[];
        };
        let mut in_header = at == 1 && start == 1 && !self.has_changed;
        let repeats = |(earlier, line): &(&Line, &Line)| {
            in_header &= !line.text.starts_with('#');
            let may_fold = if line.ids.is_empty() { !self.has_changed } else { in_header || !line.has_control() };
            may_fold && earlier.shape == line.shape
        };
        let length = self.lines[start..].iter().zip(&lines[at..]).take_while(repeats).count();
        &self.lines[start..start + length]
    }
}

/// The lines after the first, with one line for each run.
fn shown(lines: &[Line], runs: &[Range<usize>]) -> String {
    let (mut text, mut at) = (String::new(), 1);
    for run in runs {
        lines[at..run.start].iter().for_each(|line| text.extend(["\n", line.text]));
        let is_menu = lines[run.clone()].iter().all(|line| !line.ids.is_empty());
        text += &match (run.start == 1, run.end == lines.len()) {
            (true, false) if is_menu => "\n(header as before)".to_owned(),
            (false, true) if is_menu => "\n(footer as before)".to_owned(),
            _ => format!("\n(as before: {} … {})", lines[run.start].name(), lines[run.end - 1].name()),
        };
        at = run.end;
    }
    lines[at..].iter().for_each(|line| text.extend(["\n", line.text]));
    text
}

/// A page's first line, whose address needs no origin if the page before had the same one.
fn relative_title(title: &str, url: &str, previous: &str) -> String {
    match (title.strip_suffix(url), Url::parse(url), Url::parse(previous)) {
        (Some(name), Ok(url), Ok(previous)) if url.origin() == previous.origin() => {
            format!("{name}{}", &url[Position::BeforePath..])
        }
        _ => title.to_owned(),
    }
}

fn path_of(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(path: &str, first_id: usize, links: usize, body: &str) -> Observation {
        let menu: String = (0..links).map(|link| format!("L{} Item {link}\n", first_id + link)).collect();
        let url = format!("https://a.example/{path}");
        let text = format!("Title · {url}\nI{first_id} Search\n{menu}{body}");
        Observation { url, title: "Title".into(), text, is_diff: false }
    }

    #[test]
    fn a_long_menu_is_folded_and_its_first_ids_go_on_working() {
        let mut folder = Folder::default();
        folder.fold(&page("a", 1, 11, "Old"));
        assert_eq!(folder.fold(&page("b", 20, 11, "L35 New")), "Title · /b\n(header as before)\nL35 New");
        folder.fold(&page("c", 40, 11, "Newer"));
        let translated = ["I1", "L3", "L22", "L42", "L35"].map(|id| folder.translated(id));
        assert_eq!(translated, [Some("I40"), Some("L42"), Some("L42"), None, None]);

        let short = page("d", 60, 10, "Short");
        assert_eq!((folder.fold(&short), folder.translated("L3")), (short.text, None));
        folder.saw_changes("https://a.example/c");
        assert_eq!(folder.translated("L3"), Some("L42"));
    }

    #[test]
    fn a_button_below_the_header_is_always_shown() {
        let mut folder = Folder::default();
        let body = |id: usize| format!("# Owl\nL{id} Photo\nB{id} Delete\nL{} Help", id + 1);
        folder.fold(&page("1", 1, 12, &body(15)));
        assert!(folder.fold(&page("2", 20, 12, &body(35))).contains("\nB35 Delete\n"));
        assert_eq!(folder.translated("B15"), None);
    }

    #[test]
    fn a_list_is_folded_on_coming_back_unless_it_had_changed() {
        let list = |id: usize| format!("L{id} Ann\nopen\nL{} Bob\nopen\nL{} Eve", id + 1, id + 2);
        for has_changed in [false, true] {
            let mut folder = Folder::default();
            folder.fold(&page("list", 1, 12, &list(15)));
            if has_changed {
                folder.saw_changes("https://a.example/list");
            }
            folder.fold(&page("ann", 20, 12, "Ann"));
            let shown = folder.fold(&page("list", 40, 12, &list(55)));
            assert_eq!(shown.contains("open"), has_changed, "{shown}");
            assert_eq!(folder.translated("L16"), (!has_changed).then_some("L56"));
        }
    }

    #[test]
    fn a_menu_that_comes_twice_is_folded_once() {
        let mut folder = Folder::default();
        folder.fold(&page("a", 1, 12, "Old"));
        let again: String = (0..12).map(|link| format!("\nL{} Item {link}", 50 + link)).collect();
        assert!(folder.fold(&page("b", 20, 12, &format!("New{again}"))).ends_with(&again));
        assert_eq!(folder.translated("L1"), Some("L20"));
    }
}
