use std::time::Duration;

use crate::runtime::Call;
use crate::runtime::bindings::system;

impl system::Host for Call {
    async fn now(&mut self) -> u64 {
        jiff::Timestamp::now().as_millisecond().unsigned_abs()
    }

    async fn random(&mut self) -> u64 {
        rand::random()
    }

    async fn sleep(&mut self, milliseconds: u32) {
        tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
    }
}
