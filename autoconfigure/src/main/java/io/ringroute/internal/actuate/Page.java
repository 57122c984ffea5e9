package io.ringroute.internal.actuate;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Objects;

/** Joins the page's three files into one document, whose security policy lets only its own script and style run. */
final class Page {

    private Page() {}

    static String assemble() {
        String style = read("page.css");
        String script = read("page.js");
        String policy =
                "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; style-src "
                        + digest(style) + "; script-src " + digest(script);
        return read("page.html")
                .replace("{policy}", policy)
                .replace("{style}", style)
                .replace("{script}", script);
    }

    /** With Unix line ends, as a browser has them when it checks the digest. */
    private static String read(String name) {
        try (InputStream file = Objects.requireNonNull(Page.class.getResourceAsStream(name), name)) {
            return new String(file.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static String digest(String text) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
            return "'sha256-" + Base64.getEncoder().encodeToString(digest) + "'";
        } catch (NoSuchAlgorithmException missing) {
            throw new IllegalStateException("This JVM has no SHA-256.", missing);
        }
    }
}
