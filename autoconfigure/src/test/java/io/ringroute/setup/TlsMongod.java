package io.ringroute.setup;

import io.ringroute.testing.Prerequisites;
import io.ringroute.testing.ServerProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** A real {@code mongod} that speaks only TLS, and only to a client that shows its own self-signed certificate. */
final class TlsMongod extends ServerProcess {

    private static final String PASSWORD = "changeit";

    private final Path program = Prerequisites.program("mongod");
    private final Path pem = folder.resolve("tls.pem");

    TlsMongod(String name) throws IOException, GeneralSecurityException {
        super("tls-mongod");
        Path store = folder.resolve("tls.p12");
        run(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair",
                "-alias",
                name,
                "-keyalg",
                "RSA",
                "-dname",
                "CN=" + name,
                "-ext",
                "san=ip:127.0.0.1",
                "-ext",
                "bc=ca:true",
                "-startdate",
                "-1d",
                "-keystore",
                store.toString(),
                "-storepass",
                PASSWORD));
        KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
        Files.writeString(
                pem,
                block("CERTIFICATE", keys.getCertificate(name).getEncoded())
                        + block(
                                "PRIVATE KEY",
                                keys.getKey(name, PASSWORD.toCharArray()).getEncoded()));
        start();
    }

    private static String block(String kind, byte[] content) {
        return "-----BEGIN " + kind + "-----\n"
                + Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content) + "\n-----END " + kind
                + "-----\n";
    }

    /** It does not ask for TLS, so that the bundle has to. */
    String uri() {
        return "mongodb://127.0.0.1:" + port + "/shop";
    }

    /** The settings of an SSL bundle that reaches this server and no other. */
    String[] bundle(String name) {
        return Stream.of("truststore.certificate", "keystore.certificate", "keystore.private-key")
                .map(part -> "spring.ssl.bundle.pem." + name + "." + part + "=" + pem.toUri())
                .toArray(String[]::new);
    }

    @Override
    protected List<String> command() {
        return List.of(
                program.toString(),
                "--dbpath=" + folder,
                "--port=" + port,
                "--bind_ip=127.0.0.1",
                "--nounixsocket",
                "--wiredTigerCacheSizeGB=0.25",
                "--setParameter=diagnosticDataCollectionEnabled=false",
                "--tlsMode=requireTLS",
                "--tlsCertificateKeyFile=" + pem,
                "--tlsCAFile=" + pem);
    }

    @Override
    protected void probe() throws IOException {
        new Socket(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port).close();
    }
}
