//! Inboxes for personas, all in one IMAP account. Nothing in the account is changed, not even what counts as read.

mod client;

use civetta_sdk::prelude::*;
use civetta_sdk::providers::{Channel, Inbox, Message, PersonaProvider};
use jiff::{SignedDuration, Timestamp};
use mail_parser::{MessageParser, PartType};

use crate::client::{Client, Fetched, quoted_ascii};

/// Where mail servers note the recipient that a message was delivered for, which `To` need not name.
const DELIVERY_HEADERS: [&str; 3] = ["Delivered-To", "X-Original-To", "Envelope-To"];

struct Imap;

civetta_sdk::provide_personas!(Imap);

impl PersonaProvider for Imap {
    fn create(channel: Channel, label: &str) -> Result<Option<Inbox>> {
        if channel != Channel::Email {
            return Ok(None);
        }
        let address = match config::get("address")?.trim().rsplit_once('@') {
            Some(("*", domain)) => format!("{label}@{domain}"),
            Some((user, domain)) => format!("{user}+{label}@{domain}"),
            None => return Err(Error::invalid("set `address` to me@example.com or *@example.com")),
        };
        // A wrong setting should show now, and not when a site has sent its only confirmation.
        let mut client = log_in()?;
        folders()?.iter().try_for_each(|folder| client.examine(folder).map(drop))?;
        Ok(Some(Inbox { channel, address, id: label.to_owned() }))
    }

    fn read(inbox: &Inbox, since: u64, limit: u32) -> Result<Vec<Message>> {
        let mut client = log_in()?;
        // A search counts whole days, in the server's time zone.
        let day =
            (Timestamp::from_millisecond(since.try_into()?)? - SignedDuration::from_hours(24)).strftime("%d-%b-%Y");
        let address = quoted_ascii(&inbox.address)?;
        let recipient = DELIVERY_HEADERS.iter().fold(format!("OR TO {address} CC {address}"), |others, header| {
            format!("OR HEADER {header} {address} {others}")
        });
        let mut messages = Vec::new();
        for folder in folders()? {
            let generation = client.examine(&folder)?;
            let wanted = messages.len() + limit as usize;
            for uid in client.search(&format!("SINCE {day} {recipient}"))?.into_iter().rev() {
                let Some(fetched) = client.fetch(uid)?.filter(|fetched| fetched.received_at >= since) else { continue };
                messages.extend(message_for(&inbox.address, format!("{folder}/{generation}/{uid}"), &fetched));
                if messages.len() >= wanted {
                    break;
                }
            }
        }
        messages.sort_by_key(|message| std::cmp::Reverse(message.received_at));
        messages.truncate(limit as usize);
        Ok(messages)
    }

    /// The address was never registered anywhere, so there is nothing to give back.
    fn release(_: &Inbox) -> Result<()> {
        Ok(())
    }
}

fn log_in() -> Result<Client> {
    let server = config::get("server")?;
    let (host, port) = server.rsplit_once(':').unwrap_or((&server, "993"));
    let port = port.parse().map_err(|_| Error::invalid("set `server` to imap.example.com or imap.example.com:993"))?;
    let username = Some(config::get("username")?).filter(|name| !name.is_empty()).unwrap_or(config::get("address")?);
    Client::log_in(host, port, &username, &secrets::get("password")?)
}

fn folders() -> Result<Vec<String>> {
    Ok(config::get("folders")?.split(',').map(|folder| folder.trim().to_owned()).collect())
}

/// `None` if it is for somebody else: a search also finds addresses that merely contain this one.
fn message_for(address: &str, id: String, fetched: &Fetched) -> Option<Message> {
    let mail = MessageParser::default().parse(&fetched.bytes)?;
    let named = mail.all_to().chain(mail.all_cc()).flat_map(|list| list.iter()).filter_map(|one| one.address());
    let delivered =
        mail.headers_raw().filter(|(name, _)| DELIVERY_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(name)));
    let mut recipients = named.chain(delivered.map(|(_, value)| value.trim().trim_matches(['<', '>'])));
    recipients.find(|recipient| recipient.eq_ignore_ascii_case(address))?;

    let from = mail.from().and_then(|from| from.first());
    let sender = from.and_then(|from| from.address()).unwrap_or_default();
    Some(Message {
        id,
        sender: from
            .and_then(|from| from.name())
            .map_or_else(|| sender.to_owned(), |name| format!("{name} <{sender}>")),
        subject: mail.subject().map(str::to_owned),
        text: mail.body_text(0).unwrap_or_default().into_owned(),
        html: mail
            .html_part(0)
            .and_then(|part| if let PartType::Html(html) = &part.body { Some(html.to_string()) } else { None }),
        received_at: fetched.received_at,
    })
}
