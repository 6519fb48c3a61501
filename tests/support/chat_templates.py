"""Small chat templates, one for each way of writing a tool call."""

_TURNS = """
{%- if tools %}<|im_start|>system
{{ tools | tojson }}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.reasoning_content %}THOUGHT{% endif %}{{ message.content }}
{%- if message.tool_calls %}BEFORE
{%- for call in message.tool_calls %}{% set name = call.function.name %}
{%- set arguments = call.function.arguments %}CALL{% if not loop.last %}BETWEEN{% endif %}
{%- endfor %}AFTER{% endif %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
PROMPT{% endif %}"""
_BRACES = """
{%- macro show(value) %}
{%- if value is string %}<q>{{ value }}<q>
{%- elif value is mapping %}{{ "{" }}
{%- for key, each in value | dictsort %}{{ key }}:{{ show(each) }}{{ "," * (not loop.last) }}
{%- endfor %}}
{%- elif value is sequence %}[
{%- for each in value %}{{ show(each) }}{{ "," * (not loop.last) }}{% endfor %}]
{%- else %}{{ value | tojson }}{% endif %}
{%- endmacro %}"""
_JSON_VALUE = "{{ value if value is string else value | tojson }}"


def chat_template(call, *, before="", between="", after="", thought="", prompt=""):
    parts = {"BEFORE": before, "BETWEEN": between, "AFTER": after, "CALL": call}
    text = _TURNS
    for place, part in (parts | {"THOUGHT": thought, "PROMPT": prompt}).items():
        text = text.replace(place, part)
    return text


def _each(member):
    return "{% for key, value in arguments.items() %}" + member + "{% endfor %}"


JSON_CALL = '<use>{"tool": "{{ name }}", "with": {{ arguments | tojson }}}</use>'
STYLES = {
    "json": chat_template(JSON_CALL),
    "json with ids": chat_template(
        "<c {{ loop.index }}>{{ call.id }}<n>{{ name }}<a>{{ arguments | tojson }}</c>",
        before="<calls>",
        between=";",
        after="</calls>",
    ),
    "arguments as text": chat_template("<to>{{ name }}{{ '\\n' + arguments }}</to>"),
    "tags": chat_template(
        "<run f={{ name }}>"
        + _each("<set k={{ key }}>{{ '\\n' }}" + _JSON_VALUE + "{{ '\\n' }}</set>")
        + "</run>"
    ),
    "typed tags": chat_template(
        "<run>{{ name }}"
        + _each(
            "<k>{{ key }}</k><v raw={{ 'yes' if value is string else 'no' }}>"
            + _JSON_VALUE
            + "</v>"
        )
        + "</run>"
    ),
    "tags around Python": chat_template(
        "<run f={{ name }}>" + _each("<set k={{ key }}>{{ value }}</set>") + "</run>"
    ),
    "pythonic": chat_template(
        "{{ name }}("
        + _each("{{ key }}={{ ([value] | string)[1:-1] }}{{ ', ' * (not loop.last) }}")
        + ")",
        before="[",
        between=", ",
        after="]",
    ),
    "braces": _BRACES + chat_template("<call>{{ name }}{{ show(arguments) }}</call>"),
}
THINKER = chat_template(
    JSON_CALL,
    thought="<think>{{ message.reasoning_content }}</think>",
    prompt="{{ '</think>' if enable_thinking is false else '<think>\\n' }}",
)
