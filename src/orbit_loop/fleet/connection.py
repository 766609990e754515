"""Connect to Temporal with its standard client settings: the `TEMPORAL_*` variables, or its config file."""

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig

from orbit_loop.core.errors import RemoteError
from orbit_loop.core.text import one_line


async def connect(address: str, namespace: str = "") -> Client:
    try:
        config = ClientConfig.load_client_connect_config()
        config["target_host"] = address
        if namespace:
            config["namespace"] = namespace
        # The SDK logs its retries to stdout, which is reserved for the footer.
        quiet = Runtime(telemetry=TelemetryConfig(logging=None))
        return await Client.connect(**config, runtime=quiet)
    except (RuntimeError, ValueError) as error:
        fix = "Check the address, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY or TEMPORAL_TLS if it needs them."
        raise RemoteError(f"Temporal at {address} cannot be reached: {one_line(str(error))}", fix) from error
