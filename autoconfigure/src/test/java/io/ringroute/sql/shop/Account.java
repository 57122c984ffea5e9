package io.ringroute.sql.shop;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.util.UUID;

/** Its key is its generated id. */
@Entity
public class Account {
    @Id
    @GeneratedValue
    @PartitionKey
    public UUID id;
}
