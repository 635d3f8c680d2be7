//! Counts for Prometheus. Labels hold route patterns and fixed words, never an ID or anything that a caller chose.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<3>, Counter>,
    request_seconds: Family<Labels<1>, Histogram>,
    sessions_ended: Family<Labels<1>, Counter>,
    agents_ended: Family<Labels<1>, Counter>,
    pub sessions_active: Gauge,
    pub sessions_warm: Gauge,
    pub sessions_refused: Counter,
    pub agents_active: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("civetta");
        macro_rules! registered {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        let durations: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self {
            requests: registered!("http_requests", "Requests answered", Family::<Labels<3>, Counter>::default()),
            request_seconds: registered!(
                "http_request_duration_seconds",
                "Time until the answer began",
                Family::<Labels<1>, Histogram>::new_with_constructor(durations)
            ),
            sessions_ended: registered!("sessions_ended", "Sessions ended", Family::<Labels<1>, Counter>::default()),
            agents_ended: registered!("agents_ended", "Agent runs ended", Family::<Labels<1>, Counter>::default()),
            sessions_active: registered!("sessions_active", "Sessions open now", <Gauge>::default()),
            sessions_warm: registered!("sessions_warm", "Sessions started ahead of need", <Gauge>::default()),
            sessions_refused: registered!("sessions_refused", "Starts answered with 529", <Counter>::default()),
            agents_active: registered!("agents_active", "Agents running now", <Gauge>::default()),
            registry,
        }
    }

    pub fn answered(&self, method: &str, route: &str, status: u16, took: Duration) {
        let method = if ["GET", "POST", "PATCH", "DELETE"].contains(&method) { method } else { "other" };
        let route = || ("route", route.to_owned());
        self.requests.get_or_create(&[("method", method.to_owned()), route(), ("status", status.to_string())]).inc();
        self.request_seconds.get_or_create(&[route()]).observe(took.as_secs_f64());
    }

    pub fn session_ended(&self, reason: impl ToString) {
        self.sessions_active.dec();
        self.sessions_ended.get_or_create(&[("reason", reason.to_string())]).inc();
    }

    pub fn agent_ended(&self, ending: impl ToString) {
        self.agents_active.dec();
        self.agents_ended.get_or_create(&[("ending", ending.to_string())]).inc();
    }

    /// In the OpenMetrics text format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
