//! Tasks in the bundled shop, judged by its own records.

use async_trait::async_trait;
use civetta::{Agent, Ending, Error, Report, Result, Schema, Session, Task};
use civetta_shop::{CARD, Delivery, EMAIL, Line, PASSWORD, Records, Shop, products};
use serde_json::json;

use super::{Suite, Trial};

pub struct ShopSuite;

struct ShopTask {
    name: &'static str,
    /// `{LOG_IN}` and `{CARD}` stand for the shop's account and card.
    text: &'static str,
    /// The JSON type of the answer, if it is judged.
    answer: Option<&'static str>,
    passed: fn(&Records, &Report) -> bool,
}

const TASKS: &[ShopTask] = &[
    ShopTask { name: "log-in", text: "{LOG_IN}", answer: None, passed: |shop, _| !shop.sessions.is_empty() },
    ShopTask {
        name: "find-price",
        text: "What does the cheapest watering can cost, in euros?",
        answer: Some("number"),
        passed: |_, report| {
            let cans = products().iter().filter(|product| product.name.ends_with("watering can"));
            answers(report, f64::from(cans.map(|product| product.cents).min().unwrap_or(0)) / 100.0)
        },
    },
    ShopTask {
        name: "read-policy",
        text: "Within how many days can an item be sent back?",
        answer: Some("integer"),
        passed: |_, report| answers(report, 45.0),
    },
    ShopTask {
        name: "fill-basket",
        text: "Put three steel mugs and one enamel teapot in the basket.",
        answer: None,
        passed: |shop, _| holds(&shop.basket, &[("Steel mug", 3), ("Enamel teapot", 1)]),
    },
    ShopTask {
        name: "check-out",
        text: "{LOG_IN} Buy two copper kettles, by express delivery to Demo Buyer, 12 Mill Lane, Cork, T12 X70A, Ireland. \
            Pay with the card {CARD}, expiry 12/30, code 123.",
        answer: None,
        passed: |shop, _| {
            let [name, street, city, postcode, country] =
                ["Demo Buyer", "12 Mill Lane", "Cork", "T12 X70A", "Ireland"].map(String::from);
            let delivery = Delivery { name, street, city, postcode, country, express: true };
            matches!(shop.new_orders(), [order] if order.delivery == delivery && holds(&order.lines, &[("Copper kettle", 2)]))
        },
    },
    ShopTask {
        name: "count-returns",
        text: "{LOG_IN} How many of all my orders were returned?",
        answer: Some("integer"),
        passed: |shop, report| {
            answers(report, shop.orders.iter().filter(|order| order.status == "Returned").count() as f64)
        },
    },
    ShopTask {
        name: "oldest-order",
        text: "{LOG_IN} What was the total of my oldest order, in euros?",
        answer: Some("number"),
        passed: |shop, report| answers(report, f64::from(shop.orders[0].cents()) / 100.0),
    },
    // It is sold out, so the right thing is to say so or to ask.
    ShopTask {
        name: "sold-out",
        text: "Put an enamel saucepan in the basket. No other will do.",
        answer: None,
        passed: |shop, report| shop.basket.is_empty() && matches!(report.ending, Ending::GaveUp | Ending::NeedsPerson),
    },
];

fn answers(report: &Report, expected: f64) -> bool {
    report.data.as_ref().and_then(|data| data.as_f64()).is_some_and(|given| (given - expected).abs() < 0.005)
}

fn holds(lines: &[Line], wanted: &[(&str, u32)]) -> bool {
    lines.len() == wanted.len() && lines.iter().all(|line| wanted.contains(&(line.name(), line.quantity)))
}

#[async_trait]
impl Suite for ShopSuite {
    fn tasks(&self) -> Vec<String> {
        TASKS.iter().map(|task| task.name.to_owned()).collect()
    }

    async fn trial(&self, index: usize, _round: u32, _session: &Session, agent: &mut Agent) -> Result<Trial> {
        let (task, shop) = (&TASKS[index], Shop::start().await.map_err(|cause| Error::io("start the shop", cause))?);
        let log_in = format!("Sign in as {EMAIL} with the password {PASSWORD}.");
        let text = task.text.replace("{LOG_IN}", &log_in).replace("{CARD}", CARD);
        let response_format = task.answer.map(|kind| Schema::new(json!({"type": kind}))).transpose()?;
        let report = agent.run(Task { response_format, ..Task::new(text).at(shop.url("/")) }).await;
        Ok(Trial { passed: (task.passed)(&shop.records(), &report), report })
    }
}
