//! Names fields by the text beside them, and brings forward alerts and whatever covers the page.

use std::ops::Range;

use super::control::guess_name;
use super::text::{has_words, shorten, text_of, tidy};
use super::walk::Walked;
use super::{Kind, Line, Listed};
use crate::page::{Element, Page, Rect};

const LONGEST_CAPTION_BYTES: usize = 80;
const LONGEST_ALERT_BYTES: usize = 500;
const DOWN_PX: i32 = 24;
const MOST_ALERTS: usize = 20;

pub(super) fn arrange(page: &Page, Walked { mut lines, alerts, overlays }: Walked) -> Vec<Line> {
    spread_over_tall_blocks(&mut lines, page.top().viewport.height);
    let mut dropped = vec![false; lines.len()];
    let mut in_alert = vec![false; lines.len()];
    let mut first = Vec::new();
    for (node, range) in alerts.into_iter().take(MOST_ALERTS) {
        let text = text_of(page, node, LONGEST_ALERT_BYTES, |_| false);
        // Beside a field, its place says which field it is about.
        let around = range.start.saturating_sub(1)..lines.len().min(range.end + 1);
        let stays = text.len() > LONGEST_ALERT_BYTES
            || lines[range.clone()].iter().any(|line| line.listed.is_some())
            || lines[around].iter().any(Line::is_field);
        dropped[range.clone()].fill(!stays);
        in_alert[range].fill(true);
        first.extend(has_words(&text).then(|| Line::remark(format!("alert: {}", shorten(&text, LONGEST_ALERT_BYTES)))));
    }
    name_the_nameless(page, &mut lines, &in_alert, &mut dropped);
    let problems: Vec<_> =
        lines.iter().filter_map(|line| problem_of(page, line.listed.as_ref()?)).take(MOST_ALERTS).collect();
    for (name, problem) in problems {
        if !first.iter().any(|alert| alert.text.contains(&problem)) {
            first.push(Line::remark(format!("alert: {name}: {problem}")));
        }
    }
    let overlays = covering(page, &lines, overlays);
    if first.is_empty() && overlays.is_empty() && !dropped.contains(&true) {
        return lines;
    }
    let mut lines: Vec<_> = lines.into_iter().zip(dropped).map(|(line, dropped)| (!dropped).then_some(line)).collect();
    // The last in the page is most often the one on top.
    for (element, range) in overlays.into_iter().rev() {
        let label = tidy(element.label.as_deref().unwrap_or_default());
        if range.is_empty() {
            first.push(Line::remark("covering the page: a layer with nothing to read".to_owned()));
            continue;
        }
        let (opening, noun) = if is_dialog(element) { ("dialog", "dialog") } else { ("covering the page", "cover") };
        first.push(Line::remark(format!("{opening}: {label}").trim_end().to_owned()));
        first.extend(lines[range].iter_mut().filter_map(Option::take).map(|line| Line { urgent: true, ..line }));
        first.push(Line::remark(format!("(end of {noun})")));
    }
    first.into_iter().chain(lines.into_iter().flatten()).collect()
}

/// Text is not measured, so each line of a block that is taller than the viewport is given its share of the height.
fn spread_over_tall_blocks(lines: &mut [Line], viewport_height: i32) {
    for block in lines.chunk_by_mut(|a, b| a.rect == b.rect).filter(|block| block[0].rect.3 > viewport_height) {
        let Rect(left, top, width, height) = block[0].rect;
        let share = f64::from(height) / block.len() as f64;
        for (number, line) in block.iter_mut().enumerate() {
            line.rect = Rect(left, top.saturating_add((share * number as f64) as i32), width, (share + 1.0) as i32);
        }
    }
}

/// Without a label, a box is called by the text beside it, and any other field by the text before it.
fn name_the_nameless(page: &Page, lines: &mut [Line], in_alert: &[bool], dropped: &mut [bool]) {
    for index in 0..lines.len() {
        let Some(listed) = lines[index].listed.as_deref().filter(|listed| !has_words(&listed.name)) else { continue };
        let (field, is_box) = (lines[index].rect, matches!(listed.role.as_str(), "checkbox" | "radio" | "switch"));
        let wraps_it = |side: &usize| {
            let around = lines[*side].listed.as_ref().filter(|_| lines[*side].kind == Kind::Plain);
            around.is_some_and(|around| (around.node..page.nodes[around.node].end).contains(&listed.node))
        };
        let (before, after) = (index.checked_sub(1), Some(index + 1));
        let sides = match before.filter(wraps_it) {
            _ if !lines[index].is_field() || !listed.name.is_empty() => [None, None],
            Some(wrapper) if is_box => [Some(wrapper), None],
            Some(wrapper) => [wrapper.checked_sub(1), None],
            None if is_box => [after, before],
            // A floating label comes after its field, and lies on it.
            None if lines.get(index + 1).is_some_and(|next| lies_on(next.rect, field)) => [after, before],
            None => [before, None],
        };
        let caption = sides.into_iter().flatten().find_map(|side| {
            let line = lines.get(side).filter(|line| line.heading.is_none() && !dropped[side] && !in_alert[side])?;
            let words = match &line.listed {
                None if line.is_text() => &line.text,
                Some(other) if is_box && other.id.letter() == 'M' && line.kind == Kind::Plain => &other.name,
                _ => return None,
            };
            let fits = words.len() <= LONGEST_CAPTION_BYTES && has_words(words) && (is_box || !is_sentence(words));
            (fits && is_near(line.rect, field, if is_box { 0 } else { DOWN_PX })).then(|| (side, words.clone()))
        });
        let caption = caption.map(|(side, words)| {
            dropped[side] = lines[side].is_text();
            words
        });
        let Some(listed) = lines[index].listed.as_deref_mut() else { continue };
        match caption {
            Some(caption) => listed.name = caption,
            None => guess_name(page, listed),
        }
    }
}

fn lies_on(caption: Rect, field: Rect) -> bool {
    caption.3 <= field.3 && caption.2 <= field.2 && caption.intersects(field)
}

fn is_sentence(text: &str) -> bool {
    text.ends_with('.') && text.split(' ').count() > 4
}

fn is_near(caption: Rect, Rect(left, top, width, height): Rect, down: i32) -> bool {
    const ACROSS_PX: i32 = 300;
    let (left, top) = (left.saturating_sub(ACROSS_PX), top.saturating_sub(down));
    caption.intersects(Rect(left, top, width.saturating_add(2 * ACROSS_PX), height.saturating_add(2 * down)))
}

fn problem_of(page: &Page, listed: &Listed) -> Option<(String, String)> {
    let problem = tidy(page.element(listed.node)?.control.as_ref()?.problem.as_deref()?);
    (!problem.is_empty()).then(|| (shorten(&listed.name, 60), shorten(&problem, LONGEST_ALERT_BYTES)))
}

fn is_dialog(element: &Element) -> bool {
    element.tag == "dialog" || matches!(element.role.as_deref(), Some("dialog" | "alertdialog"))
}

/// An application often lays all of itself out in a fixed layer, which then covers nothing.
fn covering<'a>(
    page: &'a Page,
    lines: &[Line],
    overlays: Vec<(usize, Range<usize>)>,
) -> Vec<(&'a Element, Range<usize>)> {
    let mut covering: Vec<_> =
        overlays.into_iter().filter_map(|(node, range)| Some((page.element(node)?, range))).collect();
    covering.retain(|(element, range)| {
        let mut others = lines[..range.start].iter().chain(&lines[range.end..]);
        let covers = element.rect.is_some_and(|rect| others.any(|line| line.rect.intersects(rect)));
        if is_dialog(element) { !range.is_empty() } else { covers }
    });
    // A dialog's backdrop is not worth a mention.
    if covering.iter().any(|(_, range)| !range.is_empty()) {
        covering.retain(|(_, range)| !range.is_empty());
    }
    covering
}
