package io.ringroute.sample.demo;

import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import java.util.Map;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.MapPropertySource;

/** In the embedded profile, serves MongoDB's protocol from memory on a free port, as {@code demo.mongodb}. */
public final class EmbeddedMongo implements ApplicationContextInitializer<GenericApplicationContext> {

    @Override
    public void initialize(GenericApplicationContext context) {
        if (context.getEnvironment().matchesProfiles("embedded")) {
            MongoServer server = new MongoServer(new MemoryBackend());
            server.bind("127.0.0.1", 0);
            String address = "mongodb://127.0.0.1:" + server.getLocalAddress().getPort();
            context.getEnvironment()
                    .getPropertySources()
                    .addLast(new MapPropertySource("demo", Map.of("demo.mongodb", address)));
            context.getDefaultListableBeanFactory().registerDisposableBean("embeddedMongo", server::shutdownNow);
        }
    }
}
