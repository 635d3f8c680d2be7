//! Makes this component a persona provider and a captcha provider as well.

use civetta_sdk::prelude::*;
use civetta_sdk::providers::{CaptchaProvider, Challenge, Channel, Inbox, Message, PersonaProvider};

struct Provider;

civetta_sdk::provide_personas!(Provider);
civetta_sdk::provide_captchas!(Provider);

impl PersonaProvider for Provider {
    fn create(channel: Channel, label: &str) -> Result<Option<Inbox>> {
        Ok(Some(Inbox { channel, address: format!("{label}@mail.test"), id: label.into() }))
    }

    fn read(inbox: &Inbox, since: u64, _: u32) -> Result<Vec<Message>> {
        let text = format!("for {}", inbox.id);
        Ok(vec![Message {
            id: "1".into(),
            sender: "a@b.test".into(),
            subject: None,
            text,
            html: None,
            received_at: since,
        }])
    }

    fn release(inbox: &Inbox) -> Result<()> {
        Err(Error::not_found(format!("no inbox {}", inbox.id)))
    }
}

impl CaptchaProvider for Provider {
    fn solve(challenge: Challenge) -> Result<String> {
        match challenge {
            Challenge::Image(picture) => Ok(String::from_utf8(picture)?),
            // The SDK gives a provider no page, but a guest can call the import all the same.
            _ => civetta_sdk::exports::PAGE.html(),
        }
    }
}
