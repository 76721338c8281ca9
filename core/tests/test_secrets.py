import pytest

import memvow

FILL = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SECRETS = [
    ("my key is {} ok", "sk-proj-" + FILL),
    ("use {} for CI", "ghp_" + FILL),
    ("aws {} there", "AKIA" + "ABCDEFGH23456789"),
    ("slack {} there", "xoxb-" + FILL),
    *[("use {} now", lead + FILL) for lead in ("xai-", "tvly-dev-", "lsv2_pt_", "123456789:AA")],
    ("Authorization: Bearer {} then", "abcdefghijklmnopQRST"),
    ("AccountKey={};Endpoint=x", FILL + "=="),
    ("Uid=ann;Pwd={};", "hunter22"),
    # With no digit, colon or equals sign, and as short as they come.
    ("slack {} there", "xoxb-abcdefghij"),
    ("aws {} there", "AKIA" + "ABCDEFGHIJKLMNOP"),
    ("pem {}", "-----BEGIN PRIVATE KEY----- abc"),
    ("jwt {} there", f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
    ("postgres://ann:{}@db.example.com/app", "p@ss!word"),
    ("redis://:{}@cache.example.com", "opensesame"),
    ("Authorization: Bearer {} then", FILL),
    ("DB_PASSWORD={} in the file", "hunter22"),
    ("My password is {}.", "hunter22"),
    ("**Password:** {} for now", "hunter22"),
    ("password   = `{}`", "hunter22"),
    ('password="{}"', "correcthorsebattery"),
    (r"\"password\": \"{}\"", "hunter22"),
    (r"line\n{} escaped", "sk-" + FILL),
    ("PRIVATE_KEY={}", "0x" + FILL),
    ("postgres://ann:{}@db/app?to=a@b", "pa/ss22"),
    ("pem:\n{}\nend", f"-----BEGIN RSA PRIVATE KEY-----\n{FILL}\n-----END RSA PRIVATE KEY-----"),
]


@pytest.mark.parametrize("fields", [{"actor": "model"}, {"kind": "message"}])
@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_a_secret_is_redacted_and_the_rest_kept(ann, template, secret, fields):
    assert ann.remember(template.format(secret), **fields).text == template.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "My password is weak, and I know it",
        "Commit 3f786850e387550fdab836ed7e6dc881de23001b broke it",
        "See https://example.com:8443/a@b and write to ann@example.com",
        "The task-force-for-better-onboarding-docs meets on Friday",
        "The secret: patience",
        "PWD=/home/ann/project_2",
        "Open file://C:/mail/ann@example.com",
        "Password: forgotten, so see https://example.com:8080?to=ann@example.com",
        "Her locker code is ZEBRA7731",
    ],
)
def test_ordinary_text_is_left_alone(ann, text):
    assert ann.remember(text, actor="model").text == text


def test_a_secret_reaches_neither_the_embedder_nor_the_files(tmp_path):
    seen = []

    def embed(texts):
        seen.extend(texts)
        return [[1.0, 0.0]] * len(texts)

    secret = "ghp_" + FILL
    with memvow.open(tmp_path / "memory.db", embedder=embed) as store:
        ann = store.scope(tenant="acme", user="ann")
        ann.remember(
            f"Deploy with {secret}",
            actor="model",
            value={"password": "hunter22", "clientSecret": ["hunter22"]},
            metadata={"raw": [secret]},
        )
        ann.context(f"Is {secret} right?")
    everything = (tmp_path / "memory.db").read_bytes().decode("latin-1") + "".join(seen)
    assert "Deploy with [redacted]" in seen
    assert secret not in everything
    assert "hunter22" not in everything


def test_the_applications_own_put_is_stored_as_given(ann):
    assert ann.remember("token=abc123456", key="k").text == "token=abc123456"


def test_patterns_can_be_added_or_all_turned_off(store, ann):
    def stored(setting):
        memory = memvow.Store(store.provider, redact_secrets=setting).scope(ann.scope)
        return memory.remember("badge B-1234, token=abc123456", actor="model").text

    assert stored([r"B-\d{4}"]) == "badge [redacted], token=[redacted]"
    assert stored(False) == "badge B-1234, token=abc123456"
    with pytest.raises(memvow.InvalidInput):
        stored(["("])
