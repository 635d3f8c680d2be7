//! Phone numbers for personas, through Twilio's REST API. Twilio charges for a number until it is released.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use civetta_sdk::prelude::*;
use civetta_sdk::providers::{Channel, Inbox, Message, PersonaProvider};

struct Twilio;

civetta_sdk::provide_personas!(Twilio);

#[derive(Deserialize)]
struct Available {
    available_phone_numbers: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    phone_number: String,
}

#[derive(Deserialize)]
struct Rented {
    sid: String,
    phone_number: String,
}

#[derive(Deserialize)]
struct Messages {
    messages: Vec<Text>,
}

#[derive(Deserialize)]
struct Text {
    sid: String,
    from: Option<String>,
    body: Option<String>,
    direction: String,
    date_created: String,
}

impl PersonaProvider for Twilio {
    fn create(channel: Channel, label: &str) -> Result<Option<Inbox>> {
        if channel != Channel::Sms {
            return Ok(None);
        }
        let (country, kind) = (config::get("country")?.to_uppercase(), config::get("number_type")?);
        let search = format!("AvailablePhoneNumbers/{country}/{kind}.json");
        let available: Available = call("GET", &search, &[("SmsEnabled", "true"), ("PageSize", "1")])?.json()?;
        let offered = available.available_phone_numbers.first();
        let offered = offered
            .ok_or_else(|| Error::not_found(format!("Twilio has no {kind} number in {country} that takes SMS")))?;
        let order = [("PhoneNumber", offered.phone_number.as_str()), ("FriendlyName", &format!("civetta {label}"))];
        let rented: Rented = call("POST", "IncomingPhoneNumbers.json", &order)?.json()?;
        Ok(Some(Inbox { channel, address: rented.phone_number, id: rented.sid }))
    }

    fn read(inbox: &Inbox, since: u64, limit: u32) -> Result<Vec<Message>> {
        let query = [("To", inbox.address.as_str()), ("PageSize", &limit.to_string())];
        let mut messages = Vec::new();
        // Twilio lists the newest first. A text sent from this same account is listed twice, once as outbound.
        for text in call("GET", "Messages.json", &query)?.json::<Messages>()?.messages {
            let received_at = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(&text.date_created)?;
            let received_at = received_at.as_millisecond().try_into()?;
            if text.direction == "inbound" && received_at >= since {
                let (sender, body) = (text.from.unwrap_or_default(), text.body.unwrap_or_default());
                messages.push(Message { id: text.sid, sender, subject: None, text: body, html: None, received_at });
            }
        }
        Ok(messages)
    }

    fn release(inbox: &Inbox) -> Result<()> {
        match call("DELETE", &format!("IncomingPhoneNumbers/{}.json", inbox.id), &[]) {
            // Otherwise it was released already.
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

fn call(method: &str, resource: &str, parameters: &[(&str, &str)]) -> Result<http::Response> {
    let (api, account) = (config::get("api_url")?, config::get("account_sid")?);
    let url = format!("{}/2010-04-01/Accounts/{account}/{resource}", api.trim_end_matches('/'));
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    let request = match method {
        "POST" => http::post(&url).header("content-type", "application/x-www-form-urlencoded").body(form),
        "GET" => http::get(&format!("{url}?{form}")),
        _ => http::request(method, &url),
    };
    let login = STANDARD.encode(format!("{account}:{}", secrets::get("auth_token")?));
    let response = request.header("authorization", &format!("Basic {login}")).send()?;
    let refusal = || {
        let said: Value = response.json().unwrap_or_default();
        format!("Twilio answered {}: {}", response.status, said["message"].as_str().unwrap_or("no reason given"))
    };
    match response.status {
        200..300 => Ok(response),
        404 => Err(Error::not_found(refusal())),
        _ => Err(Error::new(refusal())),
    }
}
