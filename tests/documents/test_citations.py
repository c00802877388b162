from support import files
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory
from rotulus.interfaces.api.memories import get_injection
from rotulus.search.budget import excerpt

ROWS = "".join(f"berth{n},{n * 7},open\n" for n in range(400))
TABLE = f"Harbour list\n\nberth,depth,state\n{ROWS}"


def test_a_hit_has_its_title_file_and_page(memory):
    memory.add_document(files.pdf("Welcome.", "", "The quokka sleeps."), name="zoo.pdf", title="Zoo guide")
    [hit] = memory.search("quokka", kinds=["chunk"])
    assert (hit.title, hit.name, hit.page) == ("Zoo guide", "zoo.pdf", 3)
    assert hit.citation == "Zoo guide (zoo.pdf), page 3"


def test_a_server_gives_the_citation_too():
    with Served() as server, Memory.connect(server.url, server.key("app", ("zoo",)), workspace="zoo") as memory:
        memory.add_document(files.pdf("Welcome.", "The quokka sleeps."), name="zoo.pdf", learn=False)
        assert [(hit.page, hit.citation) for hit in memory.search("quokka")] == [(2, "zoo.pdf, page 2")]


def test_a_chunk_that_moves_to_another_page_is_cited_there(memory):
    for pages in (["The quokka sleeps."], ["", "The quokka sleeps."]):
        memory.add_document(files.pdf(*pages), ref="zoo")
        assert [hit.page for hit in memory.search("quokka", kinds=["chunk"])] == [len(pages)]


def test_a_private_passage_across_pages_is_dropped_and_no_wrong_page_is_cited(memory, store_folder):
    memory.add_document(files.pdf("Open. <private>", "Wombat", "</private> The quokka sleeps.", "An emu runs."))
    assert [memory.search(word, kinds=["chunk"])[0].page for word in ("quokka", "emu")] == [None, 4]
    assert files_holding("Wombat", store_folder) == []


def test_every_chunk_of_a_table_has_its_header_and_the_content_has_it_once(memory):
    for text in (TABLE, TABLE.replace("depth", "draught")):
        added = memory.add_document(text.encode(), name="berths.csv", ref="berths")
        header = text.splitlines()[2]
        hit = memory.search("state of berth377", kinds=["chunk"])[0]
        assert hit.columns == header and hit.text.startswith(f"{header}\nberth")
        assert excerpt(hit.text, hit.query, 50, hit.columns).startswith(f"{header}\nberth377,2639,open")
        assert memory.document(added.id).content == text


def test_a_header_of_two_rows_is_repeated_whole(memory):
    memory.add_document(f"Place,,Now\nberth,depth,state\n{ROWS}", name="berths.csv")
    assert memory.search("berth377", kinds=["chunk"])[0].columns == "Place,,Now\nberth,depth,state"


def test_a_markdown_table_repeats_its_header(memory):
    text = "# Port\n## Berths\n| berth | depth |\n|---|---|\n" + "".join(f"| berth{n} | {n} |\n" for n in range(300))
    added = memory.add_document(text, name="port.md")
    hit = memory.search("berth290", kinds=["chunk"])[0]
    assert hit.text.startswith("| berth | depth |\n|---|---|\n") and hit.citation == "Port (port.md), Berths"
    assert memory.document(added.id).content == text


def test_a_forgotten_heading_is_no_longer_cited(memory, store_folder):
    memory.add_document("# Notes\n## Zelda breeds axolotls\nThe tank is cleaned weekly.", learn=False)
    memory.forget(memory.remember("Zelda breeds axolotls.").id)
    assert "axolotl" not in str(memory.search("tank", kinds=["chunk"])[0])
    assert files_holding("axolotls", store_folder) == []


def test_a_batch_keeps_its_good_files_and_the_command_cites_them(cli, tmp_path):
    given = {"empty.txt": b"", "torn.pdf": b"%PDF-1.4 no more", "zoo.pdf": files.pdf("Hi.", "The quokka sleeps.")}
    for name, data in given.items():
        (tmp_path / name).write_bytes(data)
    done = cli.run("document", "add", *(str(tmp_path / name) for name in given), code=1)
    assert "empty.txt is empty" in done.output and "torn.pdf: The file is damaged" in done.output
    assert "zoo.pdf, page 2" in cli.run("search", "quokka").output


def test_the_injected_block_cites_a_page(memory):
    memory.add_document(files.pdf("Welcome.", "The quokka sleeps in the shade."), name="zoo.pdf", learn=False)
    assert "From zoo.pdf, page 2: The quokka sleeps" in get_injection(memory._target, query="quokka sleeps").block
