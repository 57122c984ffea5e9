package io.ringroute.repositories;

import io.ringroute.PartitionKey;
import jakarta.persistence.CollectionTable;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.Transient;
import java.time.LocalDate;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.springframework.data.domain.Persistable;
import org.springframework.data.relational.core.mapping.Table;

/** Mapped for both JPA and Spring Data JDBC, so that one suite serves both. */
@Entity
@Table
public class Purchase implements Persistable<String> {

    /** Declared out of alphabetical order, as are the enum columns. */
    public enum Status {
        OPEN,
        BILLED,
        CLOSED
    }

    @Id
    @org.springframework.data.annotation.Id
    public String id;

    @PartitionKey
    public String tenant;

    public String name;
    public Integer amount;
    public UUID receipt;
    public LocalDate placed;

    @Enumerated(EnumType.STRING)
    public Status status;

    @ElementCollection
    @CollectionTable(name = "purchase_line", joinColumns = @JoinColumn(name = "purchase"))
    public Set<PurchaseLine> lines = new HashSet<>();

    @Transient
    @org.springframework.data.annotation.Transient
    public boolean fresh;

    public static Purchase of(String id, String tenant, String name, Integer amount) {
        Purchase purchase = new Purchase();
        purchase.id = id;
        purchase.tenant = tenant;
        purchase.name = name;
        purchase.amount = amount;
        purchase.lines.add(new PurchaseLine("sku-" + id));
        purchase.fresh = true;
        return purchase;
    }

    /** As if it had been loaded, so that saving it is an update. */
    public Purchase stored() {
        fresh = false;
        return this;
    }

    @Override
    public String getId() {
        return id;
    }

    public String getTenant() {
        return tenant;
    }

    public String getName() {
        return name;
    }

    @Override
    public boolean isNew() {
        return fresh;
    }

    @Override
    public String toString() {
        return id + "/" + tenant + "/" + name + "/" + amount;
    }
}
