package io.ringroute.sql.shop;

import io.ringroute.PartitionKey;
import io.ringroute.SplitKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A partitioned root with children that have no key. */
@Entity
public class Invoice {
    @Id
    @GeneratedValue
    public UUID id;

    @PartitionKey
    public String tenant;

    @SplitKey
    public String region = "north";

    public int amount;

    @Column(unique = true)
    public String reference;

    @OneToMany(mappedBy = "invoice", cascade = CascadeType.ALL)
    public List<Line> lines = new ArrayList<>();

    public static Invoice of(String tenant, int lines) {
        Invoice invoice = new Invoice();
        invoice.tenant = tenant;
        for (int i = 0; i < lines; i++) {
            Line line = new Line();
            line.invoice = invoice;
            invoice.lines.add(line);
        }
        return invoice;
    }
}
