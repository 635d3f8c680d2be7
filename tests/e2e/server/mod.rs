//! `civetta serve`, as its operator and its clients use it.

mod agents;
mod commands;
mod keys;
mod library;
mod limits;
mod options;
mod queue;
mod reach;
mod recording;
mod requests;
mod running;
pub mod sdk;
mod secrets;

use civetta_test_support::Site;

fn site() -> Site {
    Site::new(&[("/", "<title>Desk</title><h1>Desk</h1><label>Name <input id=name></label><button>Send</button>")])
}
