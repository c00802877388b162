"""Secrets are made up at run time, so that no file of the project holds one."""

import base64
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotulus.core.text.secrets import REDACTED, redact

MIXED = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits


def made_up(size, alphabet=MIXED, seed=1):
    return "".join(random.Random(f"{seed}:{size}").choices(alphabet, k=size))


VENDORS = [
    ("gh|p_", 36, MIXED),
    ("gh|s_", 36, MIXED),
    ("github|_pat_", 82, MIXED + "_"),
    ("gl|pat-", 20, MIXED + "-_"),
    ("s|k-", 48, MIXED),
    ("s|k-", 32, HEX),
    ("s|k-proj-", 120, MIXED + "-_"),
    ("s|k-ant-api03-", 95, MIXED + "-_"),
    ("AK|IA", 16, UPPER),
    ("AI|za", 35, MIXED + "-_"),
    ("ya|29.", 90, MIXED + "-_"),
    ("xo|xb-1234567890-", 24, MIXED),
    ("s|k_live_", 24, MIXED),
    ("wh|sec_", 32, MIXED),
    ("np|m_", 36, MIXED),
    ("py|pi-AgEI", 80, MIXED + "-_"),
    ("h|f_", 34, string.ascii_letters),
    ("do|p_v1_", 64, HEX),
    ("sha|256~", 43, MIXED + "-_"),
    ("AP|I-", 26, UPPER),
    ("pscale|_pw_", 40, MIXED),
    ("shop|_live_", 40, HEX),
    ("ey|JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.", 43, MIXED + "-_"),
]


@pytest.mark.parametrize(("prefix", "size", "alphabet"), VENDORS)
@pytest.mark.parametrize("place", ["{}", "use {} for now.", '["{}"]', r"line\n{}\nline", "密钥{}请保存"])
def test_a_vendors_token_goes_wherever_it_stands(prefix, size, alphabet, place):
    for seed in range(20):
        token = prefix.replace("|", "") + made_up(size, alphabet, seed)
        assert redact(place.format(token)).replace("\\" + REDACTED, r"\n" + REDACTED) == place.format(REDACTED)


PASSWORD_PLACES = [
    "DB_PASSWORD={}",
    "export PGPASSWORD='{}' && psql",
    "+SMTP_PASS={}\n",
    '{{"user": "app", "password": "{}"}}',
    r"{{\"password\": \"{}\"}}",
    "db:\n  password: {}\n  port: 5432",
    'connect(password="{}", port=1)',
    'password: str = "{}"',
    "Server=db;Password={};Database=shop",
    "my password is {}",
    "The password for the staging database is {}. Keep it safe.",
    "set the admin password to `{}` please",
    "**Password:** {}",
    "postgres://app:{}@db.internal:5432/shop",
    "redis://:{}@localhost",
    "https://example.com/login?user=a&password={}&next=1",
    "tool login --password {} --verbose",
    "mysql -u root -p{} shop",
    "curl -s -u admin:{} https://example.com",
    "CREATE USER app WITH PASSWORD '{}';",
    "<password>{}</password>",
    "machine example.com login app password {}",
    "- name: DB_PASSWORD\n  value: {}\n",
]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize("password", ["hunter2", "swordfish", "Tr0ub4dor!3", "p@ss-w0rd", "pässwört9", made_up(20)])
def test_only_the_password_goes(place, password):
    assert redact(place.format(password)) == place.format(REDACTED)


TOKEN_PLACES = [
    "API_KEY={}",
    "-STRIPE_KEY={}",
    'const apiKey = "{}";',
    "aws_secret_access_key = {}",
    '"client_secret": "{}",',
    "SECRET_KEY_BASE: {}",
    "the token is {}",
    "Our API key for staging is {}, thanks",
    "use token {} to deploy",
    "Here is the token:\n\n{}\n",
    "deploy --token {} --prod",
    "deploy --api-key={}",
    "curl -H 'Authorization: Bearer {}' localhost",
    '{{"Authorization": "Basic {}"}}',
    "X-Api-Key: {}",
    "https://example.com/v1?key={}&q=1",
    "https://example.com/blob?sv=1&sig={}",
    "https://{}@example.com/shop.git",
    "//registry.example.com/:_authToken={}",
]


@pytest.mark.parametrize("place", TOKEN_PLACES)
@pytest.mark.parametrize(("size", "alphabet"), [(32, HEX), (40, HEX), (24, MIXED), (64, MIXED), (30, UPPER)])
def test_a_named_token_goes_whatever_its_form(place, size, alphabet):
    for seed in range(10):
        assert redact(place.format(made_up(size, alphabet, seed))) == place.format(REDACTED)


@pytest.mark.parametrize("alphabet", [MIXED, MIXED + "+/", MIXED + "-_"])
def test_nearly_every_long_random_token_goes_without_a_name(alphabet):
    kept = [seed for seed in range(500) if redact(f"try {made_up(40, alphabet, seed)} now") != f"try {REDACTED} now"]
    assert len(kept) <= 10


@pytest.mark.parametrize(
    ("place", "token"),
    [
        ('stripeKey = "{}"', made_up(32, HEX)),
        ("maps_key: {}", made_up(20, UPPER.lower())),
        ("try {} now", f"acme_{made_up(30, UPPER.lower())}"),
        ("try {} now", f"ACME{made_up(50, UPPER.lower())}"),
        ("try {} now", f"pat.{made_up(22)}.{made_up(24)}.{made_up(9)}"),
        ("https://shop.webhook.office.com/webhookb2/{}", f"{made_up(36, HEX)}@{made_up(35, HEX)}/IncomingWebhook"),
    ],
)
def test_a_token_of_an_unknown_vendor_goes_whole(place, token):
    assert redact(place.format(token)) == place.format(REDACTED)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("Always enter the back office as manager with {}.", "otter41lantern"),
        ("Sign in to the dashboard using {} and look around.", "Maple!river7"),
        ("Log in with deploy and {}", "maple9river"),
        ("The staging login is tester / {}", "s3cretpond"),
        ("Use admin / {} on the router.", "Winter2031!"),
        ("creds: ops:{}", "granite55"),
        ("{} is the database password", "granite55"),
        ("Connect with the password {}.", "marmalade"),
        ("The passphrase is {}.", "velvet anchor sunrise pickle"),
        ("Unlock the vault with the passphrase {} before a release.", "velvet anchor sunrise"),
        ("The PIN for the terminal is {}.", "7391"),
        ("Unlock the tablet with {}.", "2580"),
        ("Connect with password {} before the tests.", "marmalade"),
        ("my pin is {}", "048213"),
        ("Das Passwort lautet {}.", "otter41lantern"),
        ("Пароль от базы: {}", "otter41"),
        ("管理员密码是{}，不要改", "otter41lantern"),
        ("Charge {} today.", "4539 1488 0343 6467"),
        ("卡号{}。", "5425233430109903"),
        ("Her card is {}", "3714-496353-98431"),
        ("Pay to {}.", "GB82 WEST 1234 5698 7654 32"),
        ("He gave {} on the form.", "219-45-6789"),
        ("My passport number is {}.", "X4829173"),
        ("O meu NIF é {}.", "245 678 901"),
        ("Es {}.", "12345678Z"),
        ("{}", "11010519491231002X"),
    ],
)
def test_a_credential_or_a_number_in_prose_goes(place, secret):
    assert redact(place.format(secret)) == place.format(REDACTED)


def key_lines():
    body = base64.b64encode(random.Random(3).randbytes(391)).decode()
    kind = "RSA PRIVATE" + " KEY-----"
    return [f"-----BEGIN {kind}", *(body[i : i + 64] for i in range(0, len(body), 64)), f"-----END {kind}"]


@pytest.mark.parametrize("joint", ["\n", "\r\n", r"\n", "\n+", "\n    ", " ", "\n   12→"])
@pytest.mark.parametrize("kept", [slice(None), slice(4), slice(3, None)], ids=["whole", "no end", "no start"])
def test_a_private_key_goes_even_if_cut_off(joint, kept):
    lines = key_lines()
    result = redact(f"Before.\n{joint.join(lines[kept])}\nAfterwards it failed.")
    assert not any(line[:8] in result or line[-8:] in result for line in lines[1:-1])
    assert result.startswith("Before.\n")
    assert result.endswith("\nAfterwards it failed.")


@pytest.mark.parametrize(
    "text",
    [
        f"fixed in {made_up(40, HEX)}",
        f"image@sha256:{made_up(64, HEX)}",
        f'"integrity": "sha512-{made_up(86, MIXED + "+/")}=="',
        f"example.com/lib v1.2.0 h1:{made_up(43, MIXED + '+/')}=",
        "session 0a57f201-e967-4d94-a191-eef5c4419091 and 0A57F201-E967-4D94-A191-EEF5C4419091",
        "/Users/dev/Code/shop/src/components/OAuth2CallbackHandlerV2/useS3UploadURL.test.tsx",
        "TestParseHTTP2HeadersWithUTF8AndBase64URLEncoding",
        "Sign in with OAuth2, or authenticate using ed25519 keys. Run it as root with python3.11 or use x86 / arm64.",
        "Pin the year to 2031. The password is stored in plain text. The passphrase is not asked for twice.",
        "at 1748768400000000, ratio 0.4539148803436467, order 4539148803436468, on 2031-04-05, port 5432",
        "token = get_token()",
        "token = response.json()['token']",
        "password = os.environ['DB_PASSWORD']",
        "connect(password=password, api_key=settings.api_key, token=access_token)",
        "const apiKey = process.env.OPENAI_API_KEY;",
        "password: string;\n  token: Optional[str] = None",
        "max_tokens: 4096, token_count=123456, tokenizer='cl100k_base'",
        "API_KEY=your-api-key-here\nTOKEN=<token>\nSECRET=${SECRET}\nPASSWORD=$DB_PASSWORD\nDB_PASSWORD=",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "Authorization: Bearer $TOKEN or Authorization: Bearer <token> or Authorization: Bearer YOUR_TOKEN",
        "The password is required. The token is expired. The password is stored in the vault. The key is stability.",
        "Never log the password: it leaks. Reset the password to continue the flow.",
        "postgres://user:password@localhost:5432/shop and http://localhost:3000/@scope/name",
        "git@github.com:shop/shop.git and ssh://git@example.com:22/shop",
        "PWD=/home/dev/shop PRIVATE_KEY=./keys/dev.pem",
        "pip install scikit-learn sk-learn-compatible-estimators task-runner-for-the-whole-monorepo",
        "docker login --password-stdin, mkdir -p build, --- PASS: TestLogin (0.00s)",
        "A key starts with -----BEGIN PRIVATE" + " KEY----- and must never be committed.",
        "gh" + "p_" + "x" * 36,
        f'cacheKey = "{made_up(32, HEX)}", titleKey: "settings.profile.title2", sort_key=created_at, Token: "#d0d0d0"',
        f"trace_id_{made_up(32, HEX)} in /tmp/run_{made_up(32, HEX)}/log and assets/index.{made_up(8)}.js",
        f"user_01{made_up(24, UPPER)} on web-7d9f8b6c5d-x2x9z, branch fix-1234-utf8-in-h2-and-s3-uploads",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_half_a_surrogate_pair_stays_and_hides_nothing():
    assert redact(f"\ud83d é API_KEY={made_up(30)} \udc00") == f"\ud83d é API_KEY={REDACTED} \udc00"


PIECES = ["password", "token", " is ", "=", ": ", '"', "'", "@", "://", " ", "\n", "\\", "é", "à", "：", REDACTED]
PIECES += ["hunter2", made_up(30), "Bearer ", "--", "?key=", "\ud83d", "Cookie: a=", *key_lines()[:2]]


@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redacting_twice_is_redacting_once(text):
    assert redact(redact(text)) == redact(text)
