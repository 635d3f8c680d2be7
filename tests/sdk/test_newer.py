"""What only 1.10 has, and what needs Playwright or a video player."""

import asyncio
import concurrent.futures
import time

import av
import pytest
import requests
from notte_sdk import AsyncNotteClient
from notte_sdk.errors import NotteAPIError
from playwright.sync_api import Error as PlaywrightError


def test_playwright_drives_its_own_session_and_sees_no_other(client, session, site):
    with client.Session() as other:
        other.execute(type="goto", url=f"{site}/blue.html")
        other.execute(type="evaluate_js", code="document.cookie = 'theirs=1'")
        page = session.page
        browser = page.context.browser
        page.fill("#name", "Lin")
        page.click("#send")
        assert "Lin ordered" in session.scrape()

        other.execute(type="goto_new_tab", url=f"{site}/blue.html")
        page.context.new_page().goto(f"{site}/red.html")
        titles = ["Order form", "The red page"]
        assert [page.title() for context in browser.contexts for page in context.pages] == titles
        assert [tab.title for tab in session.observe().metadata.tabs] == titles
        assert len(other.observe().metadata.tabs) == 2

        for protocol in [browser.new_browser_cdp_session(), page.context.new_cdp_session(page)]:
            targets = protocol.send("Target.getTargets")["targetInfos"]
            assert targets and not any("blue" in target["url"] for target in targets)
        page.context.add_cookies([{"name": "mine", "value": "1", "url": site}])
        assert [cookie["name"] for cookie in page.context.cookies()] == ["mine"]
        assert [cookie["name"] for cookie in session.get_cookies()] == ["mine"]
        with pytest.raises(PlaywrightError, match="one context"):
            browser.new_context()

        browser.close()
        assert other.observe().metadata.title == "The blue page"
        assert len(session.observe().metadata.tabs) == 2


def test_the_replay_plays_each_step(client, site, tmp_path):
    with client.Session(viewport_width=641, viewport_height=501) as session:
        for step, colour in enumerate(["red", "blue", "red"]):
            session.execute(type="goto", url=f"{site}/{colour}.html")
            # It is answered once the step is pictured.
            picture = f"{client.sessions.server_url}/sessions/{session.session_id}/steps/{step}/picture"
            requests.get(picture, headers={"Authorization": f"Bearer {client.sessions.token}"}).raise_for_status()
        with pytest.raises(ValueError, match="still active"):
            session.replay()
    with av.open(session.replay().download(tmp_path / "replay.mp4")) as video:
        assert (video.streams.video[0].codec_context.name, video.duration >= 3_000_000) == ("h264", True)
        centres = [frame.to_image().getpixel((300, 250)) for frame in video.decode(video=0)]
    assert [(red > 200, blue > 200) for red, _, blue in centres[:3]] == [(True, False), (False, True), (True, False)]


def test_open_viewer_opens_the_sessions_live_view(client, monkeypatch):
    opened = []
    monkeypatch.setattr("notte_sdk.endpoints.sessions.open_browser", lambda url, **_: opened.append(url))
    with client.Session(open_viewer=True) as session:
        (link,) = opened
        assert "console/main.js" in requests.get(link).text
        story = requests.get(link.replace("/viewer?", "/viewer/story?")).json()
        assert story["session"]["session_id"] == session.session_id


def test_the_notebook_viewer_is_sent_pictures(session):
    pictures = []
    viewer = session.viewer_notebook()
    viewer.process = pictures.append
    with viewer:
        deadline = time.monotonic() + 60
        while not pictures and time.monotonic() < deadline:
            time.sleep(0.05)
    assert pictures[0].startswith(b"\xff\xd8")


def test_fetch_and_states(session, site):
    assert session.fetch(f"{site}/prices.csv").text == "item,price\nlamp,12\n"
    before = session.observe()
    session.execute(type="fill", selector="#name", value="Ada")
    after = session.observe()
    name = after.space.first().id
    assert (before.element_states[name].filled, after.element_states[name].value) == (False, "Ada")
    assert before.fingerprint != after.fingerprint == session.observe().fingerprint


def test_the_async_client(site):
    async def title_of(client, colour):
        async with client.Session() as session:
            await session.execute(type="goto", url=f"{site}/{colour}.html")
            return await session.evaluate_js("document.title")

    async def both():
        async with AsyncNotteClient() as client:
            return await asyncio.gather(title_of(client, "red"), title_of(client, "blue"))

    assert asyncio.run(both()) == ["The red page", "The blue page"]


def test_unknown_fields_and_cloud_routes_are_errors(client, session):
    with pytest.raises(NotteAPIError, match="did you mean `user_agent`"):
        client.Session(user_agnet="x").start()
    with pytest.raises(NotteAPIError, match="not offered here"):
        client.sessions.mouse_replay(session.session_id)


def test_profiles_are_saved_copied_and_imported(client, session, site):
    session.evaluate_js("document.cookie = 'seat=7'")
    assert client.sessions.profile_preview(session.session_id, include_cookies=True).cookie_domains == ["127.0.0.1"]
    saved = session.save_profile(name="saved")
    copy = client.profiles.duplicate(saved.profile_id, name="copy")
    cookie = {"name": "row", "value": "2", "domain": "127.0.0.1", "path": "/", "httpOnly": False}
    assert client.profiles.cookies_set(copy.profile_id, cookies=[cookie], mode="append").cookies_count == 1
    client.profiles.state_set(copy.profile_id, local_storage={site: {"aisle": "yes"}}, mode="append")
    assert [cookie.name for cookie in client.profiles.cookies_get(saved.profile_id).cookies] == ["seat"]
    with client.Session(profile={"id": copy.profile_id}) as second:
        second.execute(type="goto", url=f"{site}/red.html")
        assert second.evaluate_js("[...document.cookie.split('; ').sort(), localStorage.aisle].join()") == (
            "row=2,seat=7,yes"
        )


def test_vaults_and_personas_are_renamed(client):
    with client.Vault() as vault, client.Persona(name="first") as persona:
        assert client.vaults.update(vault.vault_id, name="renamed").name == "renamed"
        assert client.personas.update(persona.persona_id, name="second").name == "second"


def test_a_captcha_may_take_longer_than_the_sdk_waits_for_one_answer(session):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        # It keeps the page for longer than those 10 s, as a provider would.
        pool.submit(session.execute, type="wait", time_ms=11_000)
        time.sleep(0.5)
        result = session.execute(type="captcha_solve", raise_on_failure=False)
    assert not result.success and "the page has no reCAPTCHA" in result.message
    assert result.captcha.state == "failed"
