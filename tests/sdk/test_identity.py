"""Vaults, personas and profiles, through either release."""

import datetime

import pytest
from notte_sdk.errors import NotteAPIError

CARD = {
    "card_holder_name": "Ada Example",
    "card_number": "4000056655665556",
    "card_cvv": "737",
    "card_full_expiration": "04/39",
}


def test_a_vault_keeps_credentials_and_a_card(client):
    with client.Vault(name="team") as vault:
        login = {"email": "ada@example.com", "password": "correct horse", "mfa_secret": "JBSWY3DPEHPK3PXP"}
        vault.add_credentials("https://example.com", **login)
        # The client turns the seed into the current code.
        revealed = vault.get_credentials("https://example.com")
        assert len(revealed["mfa_secret"]) == 6 and revealed | {"mfa_secret": login["mfa_secret"]} == login
        [listed] = vault.list_credentials()
        assert (listed.email, listed.username) == ("ada@example.com", None) and "example.com" in listed.url
        vault.delete_credentials("https://example.com")
        assert vault.list_credentials() == []

        vault.set_credit_card(**CARD)
        assert vault.get_credit_card() == CARD
        vault.delete_credit_card()
        with pytest.raises(NotteAPIError):
            vault.get_credit_card()
        assert "team" in [listed.name for listed in client.vaults.list()]
    with pytest.raises(NotteAPIError):
        client.Vault(vault.vault_id)


def test_a_placeholder_becomes_the_password_and_never_comes_back(client, site):
    with client.Vault() as vault:
        vault.add_credentials(site, username="ada", password="seventeen-letters")
        with client.Session(vault_id=vault.vault_id) as session:
            session.execute(type="goto", url=f"{site}/form.html")
            filled = session.execute(type="fill", selector="#password", value="mycoolpassword")
            session.execute(type="click", selector="#send")
            assert "password of 17" in session.scrape()
            assert "seventeen" not in f"{filled!r} {session.status().steps} {session.observe().space.description}"


def test_a_persona_has_a_name_a_vault_and_an_empty_inbox(client):
    with client.Persona(create_vault=True) as persona:
        assert persona.info.first_name and "@" in persona.info.email
        assert client.Persona(persona.persona_id).info.email == persona.info.email
        assert persona.persona_id in [listed.persona_id for listed in client.personas.list()]
        assert list(persona.emails(only_unread=True, timedelta=datetime.timedelta(minutes=5))) == []
        assert list(persona.sms()) == []
        persona.add_credentials("https://example.com")
        assert persona.vault.get_credentials("https://example.com")["email"] == persona.info.email
    with pytest.raises(NotteAPIError):
        client.Persona(persona.persona_id)


def test_a_profile_is_written_only_when_asked(client, site):
    profile = client.profiles.create(name="shopper")

    def visit(persist, value):
        with client.Session(profile={"id": profile.profile_id, "persist": persist}) as session:
            session.execute(type="goto", url=f"{site}/form.html")
            code = f"const old = `${{localStorage.seat}} ${{document.cookie}}`; localStorage.seat = {value}; "
            code += f"document.cookie = 'seat={value}; max-age=999'; return old"
            return session.execute(type="evaluate_js", code=code).data.markdown.strip()

    assert [visit(True, 1), visit(False, 2), visit(False, 3)] == ["undefined", "1 seat=1", "1 seat=1"]
    assert client.profiles.get(profile.profile_id).persisted_domains == ["127.0.0.1"]
    assert [listed.profile_id for listed in client.profiles.list(name="shopper")] == [profile.profile_id]
    assert client.profiles.delete(profile.profile_id)
    with pytest.raises(NotteAPIError):
        client.Session(profile={"id": profile.profile_id}).start()
