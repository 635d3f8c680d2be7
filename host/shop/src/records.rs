use serde::Deserialize;

use crate::catalogue::products;

const PAST_ORDERS: usize = 23;
const FIRST_ORDER: usize = 1001;

/// All that can change in the shop.
#[derive(Debug, Clone)]
pub struct Records {
    /// The cookies of those who are signed in.
    pub sessions: Vec<String>,
    pub basket: Vec<Line>,
    /// The oldest first.
    pub orders: Vec<Order>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct Line {
    pub product: usize,
    pub quantity: u32,
}

#[derive(Debug, Clone)]
pub struct Order {
    pub number: usize,
    pub lines: Vec<Line>,
    pub status: &'static str,
    pub delivery: Delivery,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub name: String,
    pub street: String,
    pub city: String,
    pub postcode: String,
    pub country: String,
    pub express: bool,
}

impl Default for Records {
    fn default() -> Self {
        let past_order = |index: usize| Order {
            number: FIRST_ORDER + index,
            lines: vec![Line { product: index * 7 % products().len(), quantity: index as u32 % 3 + 1 }],
            status: if index % 6 == 4 { "Returned" } else { "Delivered" },
            delivery: Delivery::default(),
        };
        Self { sessions: Vec::new(), basket: Vec::new(), orders: (0..PAST_ORDERS).map(past_order).collect() }
    }
}

impl Records {
    /// The orders placed since the shop started.
    pub fn new_orders(&self) -> &[Order] {
        &self.orders[PAST_ORDERS..]
    }

    pub(crate) fn add(&mut self, more: Line) {
        match self.basket.iter_mut().find(|line| line.product == more.product) {
            Some(line) => line.quantity += more.quantity,
            None => self.basket.push(more),
        }
    }

    /// Turns the basket into an order, and returns its number.
    pub(crate) fn place_order(&mut self, delivery: Delivery) -> usize {
        let number = FIRST_ORDER + self.orders.len();
        self.orders.push(Order { number, lines: std::mem::take(&mut self.basket), status: "Placed", delivery });
        number
    }
}

impl Line {
    pub fn name(&self) -> &'static str {
        &products()[self.product].name
    }

    pub fn cents(&self) -> u32 {
        products()[self.product].cents.saturating_mul(self.quantity)
    }
}

impl Order {
    pub const EXPRESS_CENTS: u32 = 600;

    pub fn cents(&self) -> u32 {
        self.lines.iter().map(Line::cents).sum::<u32>() + if self.delivery.express { Self::EXPRESS_CENTS } else { 0 }
    }
}
