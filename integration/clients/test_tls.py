"""Stock clients over verified TLS, with certificates from `ebb certs` and from OpenSSL."""

import json
import os
import ssl
import subprocess
import tempfile
from pathlib import Path
from unittest import mock
from urllib.request import urlopen

from azure.core.exceptions import ServiceRequestError
from azure.cosmos import CosmosClient, PartitionKey, SSLConfiguration

from account import HTTP_PORTS, KEY
from cluster import PORTS, SPARE_PORT, ClusterTest, cluster, login, rows, run
from test_node import node_test

SSL_STATUS = "SHOW STATUS LIKE 'Ssl_%'"


def mariadb(ca: object, sql: str, port: int = PORTS[0], *options: str) -> str:
    verified = [f"--ssl-ca={ca}", "--ssl-verify-server-cert", *options]
    return run(["mariadb", *login(port), *verified, "-N", "test"], sql.encode()).decode()


def documents(endpoint: str, ca: str) -> CosmosClient:
    """Without an `ssl_config`, the SDK drops the CA, and verifies nothing on loopback."""
    trust = SSLConfiguration()
    trust.SSLCaCerts = ca
    return CosmosClient(endpoint, KEY, ssl_config=trust, retry_total=1)


class Tls(ClusterTest):
    up_options = ("--tls", "--document-key", KEY)

    def setUp(self) -> None:
        self.ca = str(Path(self.cluster_command[-1]) / "certs" / "ca.crt")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        run(["ebb", "certs", "--dir", str(self.folder / "foreign"), "localhost"])
        self.foreign_ca = str(self.folder / "foreign" / "ca.crt")

    def test_mariadb(self) -> None:
        for version in ("TLSv1.2", "TLSv1.3"):
            status = mariadb(self.ca, SSL_STATUS, PORTS[0], f"--tls-version={version}")
            self.assertRegex(status, rf"Ssl_cipher\tTLS_\w+\nSsl_version\t{version}\n")
        plain = rows(self.cursor(ssl_disabled=True), SSL_STATUS)
        self.assertEqual(plain, [("Ssl_cipher", ""), ("Ssl_version", "")])
        long = "x" * 3_000_000
        self.assertTrue(mariadb(self.ca, f"SELECT '{long}' AS a") == f"{long}\n")
        with self.assertRaisesRegex(AssertionError, "ERROR 2026"):
            mariadb(self.foreign_ca, "DO 1")

    def test_a_strict_verifier(self) -> None:
        strict = ssl.create_default_context(cafile=self.ca)
        strict.verify_flags |= ssl.VERIFY_X509_STRICT
        self.assertEqual(rows(self.cursor(ssl=strict), "SELECT @@have_ssl"), [("YES",)])
        with urlopen(f"https://localhost:{HTTP_PORTS[0]}/health", context=strict) as response:
            self.assertTrue(json.load(response)["ready"])

    def test_the_document_sdk(self) -> None:
        endpoints = [f"https://127.0.0.1:{port}/" for port in HTTP_PORTS]
        client = self.enterContext(documents(endpoints[0], self.ca))
        listed = client.get_database_account().WritableLocations
        self.assertEqual([it["databaseAccountEndpoint"] for it in listed], endpoints)
        carts = client.create_database("shop").create_container("carts", PartitionKey("/id"))
        carts.create_item({"id": "c1", "note": "x" * 1_000_000})
        self.assertEqual(len(carts.read_item("c1", "c1")["note"]), 1_000_000)
        with self.assertRaisesRegex(ServiceRequestError, "CERTIFICATE_VERIFY_FAILED"):
            documents(endpoints[0], self.foreign_ca)

    def test_node(self) -> None:
        with mock.patch.dict(os.environ, NODE_EXTRA_CA_CERTS=self.ca, DOCUMENT_KEY=KEY):
            node_test("tls")

    def test_an_operators_chain_with_an_rsa_key(self) -> None:
        def openssl(words: str) -> None:
            command = ["openssl", *words.split()]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

        def issue(name: str, options: str) -> None:
            files = f"-keyout {name}.key -out {name}.crt"
            openssl(f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} {files} {options}")

        issue("root", "")
        issue("middle", "-CA root.crt -CAkey root.key")
        leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
        issue("node", f"-CA middle.crt -CAkey middle.key {leaf}")
        openssl("rsa -in node.key -traditional -out pkcs1.key")
        chain = "".join((self.folder / name).read_text() for name in ("node.crt", "middle.crt"))
        (self.folder / "chain.crt").write_text(chain, "utf-8-sig", newline="\r\n")
        names = {"EBB_TLS_CA": "root.crt", "EBB_TLS_CERT": "chain.crt", "EBB_TLS_KEY": "pkcs1.key"}
        files = {variable: str(self.folder / name) for variable, name in names.items()}
        with mock.patch.dict(os.environ, files), cluster(SPARE_PORT, "--nodes", "2"):
            self.assertEqual(mariadb(files["EBB_TLS_CA"], "SELECT 7", SPARE_PORT), "7\n")
