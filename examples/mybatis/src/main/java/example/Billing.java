package example;

import io.ringroute.Partitions;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Has no entities: its one table and that table's key are named in application.yaml. */
@SpringBootApplication
@RestController
public class Billing {

    private final Invoices invoices;
    private final Partitions partitions;

    Billing(Invoices invoices, Partitions partitions) {
        this.invoices = invoices;
        this.partitions = partitions;
    }

    public static void main(String[] args) {
        SpringApplication.run(Billing.class, args);
    }

    @PostMapping("/invoices/{cents}")
    void add(@PathVariable long cents) {
        invoices.add(partitions.currentKey().orElseThrow().toString(), cents);
    }

    @GetMapping("/largest")
    List<Long> largest() {
        return invoices.largest();
    }

    @GetMapping("/admin/largest")
    List<Long> largestOfAll() {
        return partitions.acrossTenants(invoices::largest);
    }

    @GetMapping("/admin/total/{tenant}")
    long total(@PathVariable String tenant) {
        return partitions.acrossTenants(() -> invoices.total(tenant));
    }

    @GetMapping("/admin/count/{tenant}")
    long count(@PathVariable String tenant) {
        return invoices.count(tenant);
    }
}
