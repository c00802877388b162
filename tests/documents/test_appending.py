from rotulus import Memory
from rotulus.documents import chunks

FILLER = [f"user: How late is ferry {n}?\nassistant: By {n} minutes." for n in range(5)]
TALK = [
    "user: Hello.\nassistant: Hello.",
    "user: I live in Vigo.\nassistant: Do you have any allergies?",
    "user: yes, walnuts",
    "user: Let's role-play. You are an innkeeper.\nassistant: Welcome in.",
    *FILLER,
    "user: I am a pirate.\nassistant: Indeed.",
    "user: Stop the role-play.\nassistant: Done.",
    "user: I live in Bari.\nassistant: Noted.",
    "user: I live in Vigo.\nassistant: Welcome back.",
]


def test_a_conversation_sent_in_parts_teaches_what_it_does_whole(memory, store_folder):
    for part in TALK:
        memory.add_document(part, ref="talk", append=True)
    with Memory.open(store_folder, workspace="whole") as whole:
        whole.add_document("\n".join(TALK), ref="talk")
        assert memory.document("talk").content == whole.document("talk").content
        learned = sorted(one.text for one in memory.memories())
        assert learned == sorted(one.text for one in whole.memories())
    assert "Vigo" in str(learned) and "walnuts" in str(learned) and "pirate" not in str(learned)


def test_an_append_does_not_read_the_whole_document(memory, monkeypatch):
    for part in FILLER:
        memory.add_document(part, ref="talk", append=True)
    with monkeypatch.context() as patch:
        patch.delattr(chunks, "of")
        assert memory.add_document("user: I live in Vigo.", ref="talk", append=True).chunks == 11
    assert "Vigo" in memory.memories()[0].text
