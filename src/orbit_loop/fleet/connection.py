"""Reach Temporal with its standard client settings: the `TEMPORAL_*` variables, or its config file."""

from temporalio.client import Client
from temporalio.envconfig import ClientConfig

from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import one_line


async def connect(address: str) -> Client:
    try:
        config = ClientConfig.load_client_connect_config()
        config["target_host"] = address
        return await Client.connect(**config)
    except (RuntimeError, ValueError) as error:
        fix = "Check the address, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY or TEMPORAL_TLS if it needs them."
        raise Refusal(f"Temporal at {address} cannot be reached: {one_line(str(error))}", fix) from error
