"""Makes a recording's calls with boto3: one JSON request a line in, one JSON answer a line out."""
import json
import sys

import boto3
import botocore
from botocore.config import Config
from botocore.exceptions import ClientError

session = boto3.Session("test", "test", region_name="us-east-1")
config = Config(retries={"total_max_attempts": 1}, inject_host_prefix=False, s3={"addressing_style": "path"})


def plain(value):
    if hasattr(value, "read"):
        value = value.read()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def call(request):
    client = session.client(request["service"], endpoint_url=request["endpoint"], config=config)
    try:
        result = getattr(client, botocore.xform_name(request["action"]))(**request["input"])
    except ClientError as error:
        response = dict(error.response)
        response["HTTPStatusCode"] = response.pop("ResponseMetadata")["HTTPStatusCode"]
        return {"error": str(error), "response": response}
    except botocore.exceptions.BotoCoreError as error:
        return {"error": str(error)}
    del result["ResponseMetadata"]
    return {"result": result}


for line in sys.stdin:
    print(json.dumps(call(json.loads(line)), default=plain), flush=True)
