"""DeepSeek's own API."""

from msgspec.structs import replace

from drb_async.judges.providers.openai import ChatProvider
from drb_async.judges.rates import Terms


class DeepSeek(ChatProvider):
    title = "DeepSeek"
    key_variable = "DEEPSEEK_API_KEY"
    url_variable = "DEEPSEEK_BASE_URL"
    default_url = "https://api.deepseek.com/v1"
    price_list = maker = "deepseek"
    takes_entry, takes_schemas = True, False

    def terms(self) -> Terms:
        # Its peak hours cost double, and may begin during a call.
        return replace(super().terms(), headroom=2)


PROVIDER = DeepSeek
