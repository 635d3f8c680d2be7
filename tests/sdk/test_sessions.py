"""Sessions, pages, cookies and files, through either release."""

import json

import pydantic
import pytest
from notte_sdk.errors import NotteAPIError


def test_a_session_starts_is_listed_and_stops(client):
    with client.Session(viewport_width=800, viewport_height=600, idle_timeout_minutes=2) as session:
        status = session.status()
        assert (status.status, status.idle_timeout_minutes, status.viewport_width) == ("active", 2, 800)
        # The older client asks for both by default, and this server has neither set up.
        assert (status.proxies, status.solve_captchas) == (False, False)
        assert session.session_id in [listed.session_id for listed in client.sessions.list()]
        assert session.observe().metadata.viewport.viewport_width == 800
    assert (session.status().status, session.status().close_reason) == ("closed", "manual")
    assert session.session_id not in [listed.session_id for listed in client.sessions.list()]
    assert client.sessions.list(only_active=False)[0].session_id == session.session_id
    session.stop()
    with pytest.raises(NotteAPIError, match="already closed"):
        session.observe()


def test_listed_actions_can_be_executed(session, site):
    seen = session.observe()
    assert (seen.metadata.title, seen.metadata.url) == ("Order form", f"{site}/form.html")
    assert [tab.title for tab in seen.metadata.tabs] == ["Order form"]
    assert "Order form" in seen.space.description
    # Without a picture of ours, the client would put in a stock one of another size.
    viewport = seen.metadata.viewport
    assert seen.screenshot.display().size == (viewport.viewport_width, viewport.viewport_height)

    actions = {action.text_label: action for action in seen.space.interaction_actions}
    kinds = [actions[name].type for name in ["Name", "Size", "Gift", "Attachment", "Send"]]
    assert kinds == ["fill", "select_dropdown_option", "check", "upload_file", "click"]
    session.execute(actions["Name"].model_copy(update={"value": "Ada"}))
    session.execute(type="select_dropdown_option", id=actions["Size"].id, value="Large")
    session.execute(actions["Gift"])
    result = session.execute(actions["Send"])
    assert result.success and result.action.id == actions["Send"].id
    assert "Ada ordered Large, gift true" in session.scrape()
    assert len(session.observe(max_nb_actions=2).space.interaction_actions) == 2

    steps = session.status().steps
    assert [step["value"]["action"]["type"] for step in steps if step["type"] == "execution_result"][-1] == "click"
    assert session.offset() >= 5


@pytest.mark.parametrize(
    "selector", ["#name", "css=#name", "xpath=//input[@id='name']", 'internal:role=textbox[name="Name"i]']
)
def test_selectors(session, selector):
    session.execute(type="fill", selector=selector, value="Grace")
    session.execute(type="click", selector="~Send")
    assert session.scrape(selector="#result").startswith("Grace ordered")


def test_tabs_history_and_keys(session, site):
    session.execute(type="goto_new_tab", url=f"{site}/blue.html")
    assert [tab.title for tab in session.observe().metadata.tabs] == ["Order form", "The blue page"]
    session.execute(type="close_tab")
    session.execute(type="switch_tab", tab_index=0)
    session.execute(type="click", selector="text=Red page")
    for action, title in [("go_back", "Order form"), ("go_forward", "The red page"), ("reload", "The red page")]:
        session.execute(type=action)
        assert session.observe().metadata.title == title
    assert session.execute(type="press_key", key="Tab").success
    assert session.execute(type="wait", time_ms=1).success


def test_a_failed_action_is_a_result(session):
    result = session.execute(type="click", id="B999", raise_on_failure=False)
    assert not result.success and "B999" in result.message
    assert type(result.exception).__name__ == "InvalidActionError"
    with pytest.raises(Exception, match="B999"):
        session.execute(type="click", id="B999")


def test_script_results(session):
    for code, text in [("document.title", "Order form"), ("1 < 2", "True"), ("null", "null"), ("return 6 * 7", "42")]:
        assert session.execute(type="evaluate_js", code=code).data.markdown == text
    assert json.loads(session.execute(type="evaluate_js", code="({a: [1]})").data.markdown) == {"a": [1]}


def test_scraping(client, session, site):
    markdown = session.scrape()
    assert "# Order form" in markdown and f"({site}/red.html)" in markdown and "![" not in markdown
    assert "red.html" not in session.scrape(scrape_links=False)
    assert "# Order form" in client.scrape(f"{site}/form.html")

    class Heading(pydantic.BaseModel):
        heading: str

    assert session.scrape(response_format=Heading) == Heading(heading="Order form")


def test_cookies_and_the_cookie_file(client, site, tmp_path):
    cookie = {"name": "seat", "value": "12", "domain": "127.0.0.1", "path": "/", "httpOnly": False}
    with client.Session(cookie_file=tmp_path / "cookies.json") as session:
        session.set_cookies([cookie])
        assert [(kept["name"], kept["value"]) for kept in session.get_cookies()] == [("seat", "12")]
    with client.Session(cookie_file=tmp_path / "cookies.json") as session:
        session.execute(type="goto", url=f"{site}/form.html")
        assert session.execute(type="evaluate_js", code="document.cookie").data.markdown == "seat=12"
    with client.Session() as session:
        assert session.get_cookies() == []


def test_files_go_up_and_come_down_after_the_session(client, site, tmp_path):
    (tmp_path / "note.txt").write_text("a note")
    with client.Session() as session:
        uploaded = session.storage.upload(str(tmp_path / "note.txt"))
        assert (uploaded.filename, uploaded.size, uploaded.source) == ("note.txt", 6, "user_upload")
        session.execute(type="goto", url=f"{site}/form.html")
        session.execute(type="upload_file", selector="#attachment", file_path="note.txt")
        session.execute(type="click", selector="#send")
        assert "with a note" in session.scrape()
        outside = session.execute(
            type="upload_file", selector="#attachment", file_path=str(tmp_path / "note.txt"), raise_on_failure=False
        )
        assert not outside.success
        session.execute(type="download_file", selector="#prices")
    [downloaded] = session.storage.list(source="session_download").files
    session.storage.download(downloaded.id, str(tmp_path))
    assert (tmp_path / "prices.csv").read_text() == "item,price\nlamp,12\n"
    session.storage.delete(uploaded.id)
    assert session.storage.list().total == 1


@pytest.mark.parametrize(
    "options", [{"proxies": "fr"}, {"advanced_stealth": True}, {"web_bot_auth": True}, {"block_ads": True}]
)
def test_what_only_the_cloud_has_is_refused(client, options):
    with pytest.raises(NotteAPIError, match="not offered here") as refusal:
        client.Session(**options).start()
    assert refusal.value.error["status"] == 422
