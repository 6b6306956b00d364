"""A real kernel, as a front end sees it."""

import json


class Outcome:
    """What a front end would be left showing."""

    def __init__(self, reply, messages):
        self.reply, self.updates, shown = reply, [], {}
        self.printed = "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")
        for at, message in enumerate(messages):
            if message["msg_type"] in ("display_data", "update_display_data", "execute_result"):
                content = message["content"]
                place = content.get("transient", {}).get("display_id", at)
                if place in shown or message["msg_type"] != "update_display_data":  # else it is another cell's
                    shown[place] = content["data"]
                self.updates.append(content["data"].get("text/html", ""))
        self.shown = list(shown.values())


class Kernel:
    def __init__(self, manager, client):
        self.manager, self._client = manager, client

    def __call__(self, code, status="ok", **metadata):
        """`metadata` is what JupyterLab sends with a cell, such as its `cellId`."""
        messages, self._client.session.metadata = [], metadata
        reply = self._client.execute_interactive(code, output_hook=messages.append, timeout=300, stop_on_error=False)
        outcome = Outcome(reply["content"], messages)
        assert outcome.reply["status"] == status, (outcome.reply, outcome.printed)
        return outcome

    def value(self, expression):
        return json.loads(self(f"print(__import__('json').dumps({expression}))").printed)
