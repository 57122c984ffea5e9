package io.ringroute.rebalance.chaos;

import com.sun.net.httpserver.HttpServer;
import io.ringroute.Partitions;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.signup.SignUpApp;
import io.ringroute.testing.TestApp;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** One instance of the application, in a JVM of its own. It does what the test tells it over loopback HTTP. */
public final class Instance {

    @EnableAutoConfiguration
    static class OnMongo {
        @Bean
        Entries entries(MongoTemplate template) {
            return new Entries.InMongo(template);
        }

        @Bean
        PlatformTransactionManager transactions(MongoDatabaseFactory factory) {
            return new MongoTransactionManager(factory);
        }

        @Bean
        MongoClientSettingsBuilderCustomizer stall() {
            return settings -> settings.addCommandListener(new Traps.MongoStall());
        }
    }

    /** This package also has a keyed document, which a template that is not routed must not map. */
    @EnableAutoConfiguration(exclude = {MongoAutoConfiguration.class, DataMongoAutoConfiguration.class})
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class OnSql {
        @Bean
        Entries entries(Partitions partitions, JdbcClient jdbc, Entries.Rows rows) {
            return new Entries.InSql(partitions, jdbc, rows);
        }
    }

    private final ConfigurableApplicationContext context;

    private Instance(ConfigurableApplicationContext context) {
        this.context = context;
    }

    /** Takes the application ("mongo", "sql" or "signup"), the port and then settings. */
    public static void main(String[] arguments) throws IOException {
        Future<?> unused = ProcessHandle.current()
                .parent()
                .orElseThrow()
                .onExit()
                .thenRun(() -> Runtime.getRuntime().halt(1));
        TestApp app = switch (arguments[0]) {
            case "sql" -> TestApp.of(OnSql.class, Traps.class).withSql();
            case "signup" -> TestApp.of(SignUpApp.class, Traps.class).withSql();
            default -> TestApp.of(OnMongo.class, Traps.class);
        };
        Instance instance = new Instance(
                app.with(Arrays.copyOfRange(arguments, 2, arguments.length)).start());
        HttpServer server = HttpServer.create(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[1])), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", exchange -> {
            String answer;
            try {
                answer = String.valueOf(instance.obey(
                        exchange.getRequestURI().getPath().substring(1).split("/", -1)));
            } catch (RuntimeException failure) {
                answer = Node.FAILED + failure;
            }
            byte[] body = answer.getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            try (exchange) {
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
    }

    private Object obey(String[] words) {
        TopologyKeeper keeper = context.getBean(TopologyKeeper.class);
        return switch (words[0]) {
            case "start" -> {
                context.getBean(Rebalancer.class).start(null);
                yield 1;
            }
            case "state" ->
                Optional.ofNullable(keeper.refresh().record().transition())
                        .map(transition -> transition.control().state() + " "
                                + transition.control().note())
                        .orElseGet(() -> keeper.isPending() ? "pending" : "balanced");
            default ->
                context.containsBean("entries")
                        ? change(context.getBean(Entries.class), words)
                        : context.getBean(SignUpApp.class).obey(words);
        };
    }

    private Object change(Entries entries, String[] words) {
        switch (words[0]) {
            case "insert", "fix" -> entries.insert(words[1], words[2], words[0].equals("fix"));
            case "stall" -> {
                Traps.armStall();
                entries.insert(words[1], words[2], false);
            }
            case "slowly" ->
                new TransactionTemplate(context.getBean(PlatformTransactionManager.class))
                        .executeWithoutResult(status -> {
                            entries.insert(words[1], words[2], false);
                            Threads.sleep(Long.parseLong(words[3]));
                        });
            default -> {
                return ask(entries, words);
            }
        }
        return 1;
    }

    private static Object ask(Entries entries, String[] words) {
        return switch (words[0]) {
            case "update" -> entries.update(words[1], words[2], Long.parseLong(words[3]));
            case "delete" -> entries.delete(words[1], words[2]);
            case "read" -> entries.read(words[1], words[2]);
            case "fixed" -> entries.fixedIds().stream().sorted().toList();
            case "raise" -> entries.raiseFixed();
            default -> throw new IllegalArgumentException(words[0]);
        };
    }
}
