package io.ringroute.insight.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.testing.Prerequisites;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Headless Chromium, driven through its DevTools protocol. */
final class Browser implements WebSocket.Listener, AutoCloseable {

    private final Process process;
    private final WebSocket socket;
    private final Map<Integer, CompletableFuture<JsonNode>> replies = new ConcurrentHashMap<>();
    private final List<JsonNode> events = new CopyOnWriteArrayList<>();
    private final StringBuilder partial = new StringBuilder();
    private String session;

    Browser(Path profile) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Prerequisites.program("chromium").toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--window-size=1360,1100",
                "--remote-debugging-port=0",
                "--user-data-dir=" + profile));
        if ("root".equals(System.getProperty("user.name"))) {
            command.add("--no-sandbox");
        }
        process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
        try {
            List<String> address = await().atMost(Duration.ofMinutes(1))
                    .ignoreExceptions()
                    .until(() -> Files.readAllLines(profile.resolve("DevToolsActivePort")), lines -> lines.size() == 2);
            socket = HttpClient.newHttpClient()
                    .newWebSocketBuilder()
                    .buildAsync(URI.create("ws://127.0.0.1:" + address.get(0) + address.get(1)), this)
                    .join();
            String target = send("Target.createTarget", Map.of("url", "about:blank"))
                    .get("targetId")
                    .asString();
            session = send("Target.attachToTarget", Map.of("targetId", target, "flatten", true))
                    .get("sessionId")
                    .asString();
            List.of("Network", "Log", "Runtime").forEach(domain -> send(domain + ".enable", Map.of()));
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    void open(String url) {
        send("Page.navigate", Map.of("url", url));
    }

    /** The value of a JavaScript expression, as text. */
    String evaluate(String expression) {
        return send("Runtime.evaluate", Map.of("expression", "String(" + expression + ")"))
                .at("/result/value")
                .asString("");
    }

    void awaitText(String selector, String text) {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(evaluate("document.querySelector('" + selector + "').textContent"))
                        .contains(text));
    }

    /** One value from each event of a kind so far. */
    List<String> seen(String event, String pointer) {
        return events.stream()
                .filter(each -> each.get("method").asString().equals(event))
                .map(each -> each.at("/params" + pointer).asString(""))
                .toList();
    }

    void screenshot(Path file) throws IOException {
        Files.write(
                file,
                Base64.getDecoder()
                        .decode(send("Page.captureScreenshot", Map.of("captureBeyondViewport", true))
                                .get("data")
                                .asString()));
    }

    private synchronized JsonNode send(String method, Map<String, Object> parameters) {
        int id = replies.size();
        CompletableFuture<JsonNode> reply = new CompletableFuture<>();
        replies.put(id, reply);
        Map<String, Object> message = new HashMap<>(Map.of("id", id, "method", method, "params", parameters));
        if (session != null) {
            message.put("sessionId", session);
        }
        socket.sendText(JsonMapper.shared().writeValueAsString(message), true).join();
        return reply.orTimeout(1, TimeUnit.MINUTES).join().path("result");
    }

    @Override
    public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
        partial.append(text);
        if (last) {
            JsonNode message = JsonMapper.shared().readTree(partial.toString());
            partial.setLength(0);
            if (message.has("id")) {
                replies.get(message.get("id").asInt()).complete(message);
            } else {
                events.add(message);
            }
        }
        from.request(1);
        return null;
    }

    @Override
    public void close() {
        List<ProcessHandle> all = Stream.concat(Stream.of(process.toHandle()), process.descendants())
                .toList();
        all.forEach(ProcessHandle::destroyForcibly);
        process.onExit().join();
    }
}
