from pathlib import Path

import pytest

from rotulus import RotulusError


def test_a_chat_message_in_place_of_a_turn_is_explained(memory):
    with pytest.raises(RotulusError, match=r"rotulus\.Turn\("):
        memory.add_conversation("chat", [{"role": "user", "content": "I moved to Porto."}])


def test_a_path_in_place_of_content_is_explained(memory):
    with pytest.raises(RotulusError, match="read_bytes"):
        memory.add_document(Path("handbook.pdf"))
