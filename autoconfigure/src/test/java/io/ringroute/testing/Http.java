package io.ringroute.testing;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.springframework.context.ApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls a running test application over real HTTP. */
public final class Http {

    /** A response. */
    public record Reply(int status, String contentType, String body) {

        public JsonNode json() {
            return JsonMapper.shared().readTree(body);
        }
    }

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String base;

    public Http(ApplicationContext application) {
        this(application, "local.server.port");
    }

    private Http(ApplicationContext application, String portProperty) {
        base = "http://127.0.0.1:" + application.getEnvironment().getProperty(portProperty);
    }

    /** Calls the application's separate management port. */
    public static Http management(ApplicationContext application) {
        return new Http(application, "local.management.port");
    }

    public String base() {
        return base;
    }

    /** Headers are names and values in turn. */
    public Reply get(String path, String... headers) {
        return send(HttpRequest.newBuilder(), path, headers);
    }

    public Reply post(String path, String json, String... headers) {
        return send(
                HttpRequest.newBuilder()
                        .POST(HttpRequest.BodyPublishers.ofString(json))
                        .header("Content-Type", "application/json"),
                path,
                headers);
    }

    private Reply send(HttpRequest.Builder request, String path, String... headers) {
        if (headers.length > 0) {
            request.headers(headers);
        }
        try {
            HttpResponse<String> response = client.send(
                    request.uri(URI.create(base + path))
                            .timeout(Duration.ofMinutes(2))
                            .build(),
                    HttpResponse.BodyHandlers.ofString());
            return new Reply(
                    response.statusCode(),
                    response.headers().firstValue("Content-Type").orElse(""),
                    response.body());
        } catch (IOException | InterruptedException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
