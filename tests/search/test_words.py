import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rotulus import RotulusError
from rotulus.core.values.limits import QUERIES_MAX, QUERY_CHARS_MAX

OTHERS = ["The office closes at six.", "A cat sat in a c major mood.", "Plan b is a x-ray of src."]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("can't", "The importer can't read empty sheets."),
        ("can’t", "The importer can't read empty sheets."),
        ("c++", "The codec is written in C++."),
        ("c#", "The launcher is written in C#."),
        ("a:b", "Ports are mapped as a:b here."),
        ("src/x.py", "The entry point is src/x.py today."),
        ("NOT", "The column is NOT NULL."),
        ('"', 'A lone " ends the header.'),
        ("*", "A * stands for any host."),
        ("100%", "Coverage stays at 100% always."),
        ("缓存", "订单服务改用Redis缓存"),
        ("Redis", "订单服务改用Redis缓存"),
        ("テスト", "毎晩テストを実行する"),
        ("배포", "금요일에는 배포를 하지 않는다"),
        ("миграция", "Миграция идёт ночью."),
        ("cafe", "The Café opens late."),
        ("CAFÉ", "The cafe opens late."),
        ("#größe_x", "The tag #größe_x is new."),
        ("GRÖSSE", "Die Größe stimmt."),
        ("#новый_год", "Метка #новый_год занята."),
        ("год", "Метка #новый_год занята."),
        ("п'ять", "Минуло п’ять днів."),
        ("école", "Elle va à l’école."),
        ("l'hôpital", "Un hôpital ferme."),
        ("arte", "Storia dell'arte moderna."),
        ("Ankara", "Yarın Ankara'da olacak."),
        ("مدرسة", "هَذِهِ مَدْرَسَةٌ كَبِيرَةٌ"),
        ("كِتَاب", "هذا كتاب جديد"),
        ("שלום", "שָׁלוֹם עֲלֵיכֶם"),
        ("ışık", "IŞIK yandı."),
        ("KIRMIZI", "Kapı kırmızı oldu."),
        ("lodz", "Biuro jest w Łódź."),
        ("deploying", "It was deployed twice."),
        ("retry policy", "See `buildRetryPolicy` for that."),
        ("buildRetryPolicy", "It is called build_retry_policy here."),
        ("invoices.py", "Look in billing/invoices.py first."),
    ],
)
def test_any_text_is_found_as_it_is_written(say, found, query, text):
    for said in (*OTHERS, text, *OTHERS):
        say(said)
    assert found(query, kinds=["turn"])[0] == text


@settings(max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(max_size=40) | st.lists(st.sampled_from(['"', "*", "(", "NEAR", "^", "in May", "0000", "\0", "\ud800"])))
def test_no_query_is_an_error(memory, query):
    memory.remember("Refunds need approval.")
    hits = memory.search(" ".join(query) if isinstance(query, list) else query)
    assert all(0 <= hit.score <= 1 for hit in hits)


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("aß_'#+яשָ😀 ", min_size=1, max_size=12))
def test_signs_inside_a_word_of_any_script_are_stored_and_searched(memory, word):
    fact = memory.remember(f"The label {word} marks urgent tickets.", override=True)
    assert fact.id in [hit.id for hit in memory.search(f"{word} urgent tickets", limit=100)]
    memory.forget(fact.id)


def test_all_terms_come_before_some(say, found):
    for text in ("The invoice is late.", "The export is slow.", "The invoice export is weekly.", "Lunch is at noon."):
        say(text)
    hits = found("invoice export", kinds=["turn"])
    assert hits[0] == "The invoice export is weekly."
    assert set(hits[1:]) == {"The invoice is late.", "The export is slow."}


def test_the_one_record_with_two_common_words_is_found_however_old(memory, say, found):
    say("The ledger and the parser share one clock.")
    say(*(f"The {word} was changed in step {n}." for n in range(1300) for word in ("ledger", "parser")))
    assert found("ledger parser", kinds=["turn"])[0] == "The ledger and the parser share one clock."


def test_a_tool_is_found_by_its_other_names(memory, found):
    memory.remember("We use PostgreSQL.")
    assert found("postgres") == found("which database?") == ["We use PostgreSQL."]


def test_an_unrelated_question_finds_nothing(memory, found):
    for text in ("Refunds need a manager's approval.", "The best time to deploy is the morning.", "We use Redis."):
        memory.remember(text)
    assert found("What is the best recipe for a lemon tart with meringue?") == []
    assert found("") == []


def test_a_query_beyond_the_limits_is_refused_with_the_limit(memory):
    memory.remember("Refunds need approval.")
    assert memory.search("refunds ".ljust(QUERY_CHARS_MAX))
    assert memory.search(["refunds"] * QUERIES_MAX)
    for query, limit in (("x" * (QUERY_CHARS_MAX + 1), QUERY_CHARS_MAX), (["x"] * (QUERIES_MAX + 1), QUERIES_MAX)):
        with pytest.raises(RotulusError, match=str(limit)):
            memory.search(query)
