"""Agents, which only 1.9 has. The model is the script in tests/e2e/server/sdk.rs."""

import pydantic
import pytest
from notte_sdk.errors import NotteAPIError


def test_an_agent_does_a_task_and_streams_its_steps(client, site):
    with client.Session() as session:
        agent = client.Agent(session=session, max_steps=5)
        agent.start(task="Order for Ada", url=f"{site}/form.html")
        # This is None if the log stream fails, where `run` would go on to poll.
        result = agent.watch_logs(log=True)
        assert (result.status, result.success, result.answer) == ("closed", True, "ordered")
        assert [step["action"]["type"] for step in result.steps] == ["fill", "click", "completion"]
        assert "Ada ordered" in session.scrape()
        assert agent.wait().answer == agent.status().answer == "ordered"
        assert client.agents.list(only_active=False)[0].agent_id == agent.agent_id


def test_an_answer_fits_the_response_format(client, session):
    class Count(pydantic.BaseModel):
        fields: int

    result = client.Agent(session=session).run(task="Count the fields", response_format=Count)
    assert Count.model_validate_json(result.answer) == Count(fields=5)


def test_an_agent_is_stopped(client, session):
    agent = client.Agent(session=session)
    agent.start(task="Think for ever")
    assert agent.status().status == "active"
    assert (agent.stop().status, agent.status().success) == ("closed", False)
    assert session.observe().metadata.title == "Order form"


def test_a_question_ends_the_run(client, session):
    result = client.Agent(session=session).run(task="Ask for the size")
    assert not result.success and "Which size?" in result.answer


def test_a_model_without_a_key_is_an_error(client, session):
    with pytest.raises(NotteAPIError, match="GROQ_API_KEY"):
        client.Agent(session=session, reasoning_model="groq/some-model").run(task="Order for Ada")


def test_an_agent_is_given_a_vault(client, session, site):
    with client.Vault() as vault:
        vault.add_credentials(site, username="ada", password="seventeen-letters")
        assert client.Agent(session=session, vault=vault).run(task="Type the password").success
    assert "password of 17" in session.scrape()


def test_the_fallback_is_called_only_after_a_failure(client, session):
    with client.AgentFallback(session, task="Order for Ada") as fallback:
        session.execute(type="fill", selector="#name", value="Bo")
    assert fallback.success and not fallback.agent_invoked
    with client.AgentFallback(session, task="Order for Ada") as fallback:
        session.execute(type="click", id="B999")
    assert fallback.success and fallback.agent_invoked
    assert "Ada ordered" in session.scrape()
