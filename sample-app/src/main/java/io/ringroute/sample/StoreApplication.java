package io.ringroute.sample;

import io.ringroute.sample.demo.EarlierDeployment;
import io.ringroute.sample.demo.EmbeddedMongo;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** Starts the store. The shards are listed in application.yaml. */
@SpringBootApplication
public class StoreApplication {

    public static void main(String[] args) {
        builder().run(args);
    }

    static SpringApplicationBuilder builder() {
        return new SpringApplicationBuilder(StoreApplication.class)
                .initializers(new EmbeddedMongo(), new EarlierDeployment(StoreApplication.class));
    }
}
