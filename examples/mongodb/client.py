#!/usr/bin/python3
"""client.py ping | create | write | write-journaled | check"""
import os
import sys

import pymongo


def main(action: str) -> None:
    client = pymongo.MongoClient("127.0.0.1", 47017, serverSelectionTimeoutMS=2000,
                                 journal=action == "write-journaled")
    database = client["shop"]
    if action == "ping":
        database.command("ping")
    elif action == "create":
        database.create_collection("orders")
    elif action == "check":
        texts = {order["_id"]: order["text"] for order in database["orders"].find()}
        with open(os.environ["UNPLUG_ACKS"]) as promises:
            for key in promises.read().split():
                if texts.get(key) != key * 3000:
                    sys.exit(f"the acknowledged order {key} is lost")
    else:
        for key in "12345":
            database["orders"].insert_one({"_id": key, "text": key * 3000})
            print(key, flush=True)


main(sys.argv[1])
