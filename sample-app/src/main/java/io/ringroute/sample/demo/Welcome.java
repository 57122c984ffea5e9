package io.ringroute.sample.demo;

import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;
import org.springframework.stereotype.Component;

/** Prints what to try. */
@Component
@ConditionalOnWebApplication
class Welcome implements ApplicationListener<ApplicationReadyEvent> {

    private static final String TEXT = """

            The store is running on three shards. Try:

              curl -H 'X-Tenant-Id: acme' URL/orders
              curl -H 'X-Tenant-Id: acme' URL/orders -H 'Content-Type: application/json' -d '{"product":"anvil","amount":9.5}'
              curl -H 'X-Tenant-Id: birch' URL/invoices
              curl 'URL/reports/sales?region=eu&category=toys'
              curl 'URL/reports/pages?domain=example.org'
              curl 'URL/actuator/partitions/locate?key=acme'
              curl 'URL/actuator/partitions/advice?entity=Sale&key=region'
              curl -X POST URL/demo/load

            The last makes two minutes of load. Watch it in a browser at URL/actuator/partitions
            """;

    private static final String GROW = """
            A fourth shard is listed, and holds nothing yet. See the plan, move the data slowly, and check it:

              curl URL/actuator/partitions/rebalance
              curl URL/actuator/partitions/rebalance -H 'Content-Type: application/json' -d '{"recordsPerSecond":20}'
              curl URL/actuator/partitions/verify
            """;

    @Override
    public void onApplicationEvent(ApplicationReadyEvent event) {
        Environment environment = event.getApplicationContext().getEnvironment();
        String text = environment.matchesProfiles("grow") ? TEXT + "\n" + GROW : TEXT;
        System.out.println(text.replace("URL", "http://127.0.0.1:" + environment.getProperty("local.server.port")));
    }
}
